#pragma once

#include "ops/runtime.hpp"

namespace floret::ops {

/// A convolution without bias whose weight gradient, on a GPU, is computed on a second stream. Nothing waits for that
/// gradient until the backward pass ends, so it fills what the narrow kernels of the main chain leave idle.
Tensor conv_with_side_gradient(const Tensor& x, const Tensor& weight, int stride, int padding);

}  // namespace floret::ops
