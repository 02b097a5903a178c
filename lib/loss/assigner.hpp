#pragma once

#include "nn/heads.hpp"

namespace floret::loss {

/// The cells that YOLOv8 trains on a box, as [batch, 10 × labels] slots. A cell is in at most one slot with a weight
/// above zero; the other slots only pad, and their indices are valid but arbitrary.
struct Assignment {
  Tensor cells, labels, weights;
};

/// `labels` is [batch, labels, 9], each row an ops::AssignLabel in pixels. It never waits for the device.
Assignment assign_cells(const nn::RawOutput& raw, const Tensor& labels);

}  // namespace floret::loss
