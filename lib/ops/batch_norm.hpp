#pragma once

#include <floret/activation.hpp>

#include "device/runtime.hpp"

namespace floret::ops {

struct BatchNormState {
  Tensor weight, bias, running_mean, running_var;
  double eps, momentum;
};

/// The scale and the shift that it comes to outside training.
std::array<Tensor, 2> folded(const BatchNormState& state);

/// What a fused kernel can do with its result on the way out. Either may be undefined.
struct Epilogue {
  Tensor residual;  ///< Is added
  Tensor into;      ///< A part of a Concatenation, to hold it
};

/// Batch normalisation, then the activation. In training it uses the batch's statistics and updates the running ones.
Tensor batch_norm(const Tensor& x, const BatchNormState& state, bool training, Activation activation,
                  const Epilogue& epilogue = {});

}  // namespace floret::ops
