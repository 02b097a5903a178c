#pragma once

#include "ops/runtime.hpp"

namespace floret::ops {

struct BatchNormState {
  Tensor weight, bias, running_mean, running_var;
  double eps, momentum;
};

/// What a fused kernel can do with its result on the way out. Either may be undefined.
struct Sequel {
  Tensor residual;  ///< Is added
  Tensor into;      ///< A part of a Concatenation, to hold it
};

/// Batch normalisation, then SiLU if asked. In training it uses the batch's statistics and updates the running ones.
Tensor batch_norm(const Tensor& x, const BatchNormState& state, bool training, bool silu, const Sequel& sequel = {});

}  // namespace floret::ops
