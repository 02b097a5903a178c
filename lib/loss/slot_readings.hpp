#pragma once

#include "loss/assigner.hpp"

namespace floret::loss {

/// The head's output at the assigned cells, in fp32. Where a slot has no weight, the values are finite but arbitrary.
struct SlotReadings {
  Tensor boxes, true_boxes;  ///< [batch, slots, 4]: corners, in cells of the slot's level
  Tensor distribution;       ///< [batch, slots]: cross-entropy against the two bins round each true distance, averaged
  Tensor class_logits;       ///< [batch, slots]: of the label's class
};

/// `labels` and `points` are those that gave the assignment.
SlotReadings read_slots(const nn::RawOutput& raw, const Assignment& assignment, const Tensor& labels,
                        const Tensor& points);

}  // namespace floret::loss
