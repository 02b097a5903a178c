#pragma once

#include "eval/cpu/program.hpp"
#include "nn/weights.hpp"

namespace floret::eval::cpu {

struct LoweredPlan {
  Program program;
  MapView input;                 ///< Packed 8-bit RGB
  std::vector<MapView> outputs;  ///< Dense
};

/// Chooses each value's type and place, so that splits and most concatenations copy nothing, and makes the kernels.
/// Floating-point maps have the given type; logits are fp32. The program refers to `plan`, which must be loaded.
LoweredPlan lower(const ops::RecordedPlan& plan, at::ScalarType type, const nn::ActivationRanges& int8_ranges);

}  // namespace floret::eval::cpu
