#pragma once

#include "device/runtime.hpp"

namespace floret::ops {

/// For one group of q channels; all groups share them.
struct EmaWeights {
  Tensor gate_weight, gate_bias;  ///< A 1×1 convolution
  Tensor norm_weight, norm_bias;
};

/// Efficient multi-scale attention (Ouyang et al., 2023), given `local`, the result of its 3×3 branch.
Tensor ema_attention(const Tensor& x, const Tensor& local, const EmaWeights& weights);

}  // namespace floret::ops
