#pragma once

// The gradient of a convolution's weights, for training. The same number of threads gives the same bytes.

#include "plan/plan.hpp"
#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

/// A batch of a dense convolution's inputs and of its outputs' gradients, in fp32. The outputs' channels are whole
/// vectors.
struct WeightGradientJob {
  MapView input;
  MapView output_gradient;
  int images;
  int kernel;
  plan::ConvGeometry geometry;
  int threads;
  float* result;  ///< [outputs, kernel, kernel, inputs]
};

void direct_weight_gradient(const KernelTable& kernels, const WeightGradientJob& job);

/// For a 3×3 convolution at stride 1, whose inputs' channels are whole vectors too.
void winograd_weight_gradient(const KernelTable& kernels, const WeightGradientJob& job);

}  // namespace floret::runtime::cpu
