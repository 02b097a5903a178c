#pragma once

#include "nn/v8_head.hpp"

namespace floret::loss {

/// The cells that YOLOv8 trains on a box, as [batch, 10 × labels] slots. A cell is in at most one slot with a weight
/// above zero; the other slots only pad, and their indices are valid but arbitrary.
struct Assignment {
  Tensor cells, labels, weights;
};

/// `labels` is [batch, labels, 9], each row a kernels::AssignLabel in pixels, and `points` are the grid's cell_points.
/// It never waits for the device.
Assignment assign_cells(const nn::RawOutput& raw, const Tensor& labels, const Tensor& points);

/// The head's two packed outputs, as kernels take them.
template <class T>
kernels::Predictions<T> predictions_in(const Tensor& box_logits, const Tensor& class_logits) {
  return {static_cast<const T*>(box_logits.data_ptr()), static_cast<const T*>(class_logits.data_ptr()),
          int(box_logits.size(1)), int(box_logits.size(2) / 4), int(class_logits.size(2))};
}

}  // namespace floret::loss
