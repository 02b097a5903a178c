#pragma once

#include "infer/cpu/program.hpp"
#include "nn/weights.hpp"

namespace floret::cpu {

struct LoweredPlan {
  Program program;
  MapView input;                 ///< Packed 8-bit RGB
  std::vector<MapView> outputs;  ///< Dense
};

/// Chooses each value's type and place, so that splits and most concatenations copy nothing, and makes the kernels.
/// Floating-point maps have the given type; logits are fp32. The program refers to `plan`.
LoweredPlan lower(const ops::Plan& plan, at::ScalarType type, const nn::ActivationRanges& int8_ranges);

}  // namespace floret::cpu
