#pragma once

#include "device/runtime.hpp"
#include "plan/plan.hpp"

namespace floret::ops {

/// A convolution without a bias, and its gradients, by the CPU executor's kernels. The result is undefined off the
/// tuned path, and wherever LibTorch's convolution is no slower.
Tensor conv_on_cpu_kernels(const Tensor& x, const Tensor& weight, const plan::ConvGeometry& geometry);

}  // namespace floret::ops
