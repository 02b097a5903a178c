#pragma once

#include "ops/ema.hpp"

namespace floret::ops {

/// ema_attention and its gradient in five passes over the maps each.
Tensor ema_fused(const Tensor& x, const Tensor& local, const EmaWeights& weights);

}  // namespace floret::ops
