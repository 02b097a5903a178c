#pragma once

#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

/// Writes the gradient of a 3×3 convolution's weights at stride 1, [outputs, 3, 3, inputs], from a batch of its inputs
/// and of its outputs' gradients. Those are in fp32, and their channels are whole vectors. The same number of threads
/// gives the same bytes.
void winograd_weight_gradient(const KernelTable& kernels, const MapView& input, const MapView& output_gradient, int images,
                              int threads, float* result);

}  // namespace floret::runtime::cpu
