#pragma once

#include "loss/assigner.hpp"

namespace floret::loss {

/// The head's output at the assigned cells, in fp32. Where a slot has no weight, the values are finite but arbitrary.
struct SlotReadings {
  Tensor distances;     ///< [batch, slots, 4]: the expected distance to each side, in cells
  Tensor distribution;  ///< [batch, slots]: cross-entropy against the two bins round each true distance, averaged
  Tensor class_logits;  ///< [batch, slots]: of the label's class
};

SlotReadings read_slots(const nn::RawOutput& raw, const Assignment& assignment, const Tensor& class_ids,
                        const Tensor& true_distances);

}  // namespace floret::loss
