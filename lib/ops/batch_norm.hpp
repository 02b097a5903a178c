#pragma once

#include "ops/runtime.hpp"

namespace floret::ops {

struct BatchNormState {
  Tensor weight, bias, running_mean, running_var;
  double eps, momentum;
};

/// Batch normalisation, then SiLU if asked. In training it uses the batch's statistics and updates the running ones.
Tensor batch_norm(const Tensor& x, const BatchNormState& state, bool training, bool silu);

}  // namespace floret::ops
