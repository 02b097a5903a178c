#pragma once

#include <opencv2/core/types.hpp>

#include "nn/network.hpp"
#include "ops/plan.hpp"

namespace floret {

/// The fused plan from one image of that size to the head's maps. It refers to the network, which is in evaluation
/// mode, for the blocks that it runs whole. A plan serves any batch size.
ops::Plan trace_network(nn::Network& network, cv::Size size, at::Device device);

/// Folds each normalisation, activation and residual sum into the convolution before it.
void fuse(ops::Plan& plan);

/// Takes the run of convolutions that only `plan.outputs[output]` depends on out of the plan, and returns it in order.
/// That output becomes the run's input.
std::vector<ops::Node> detach_branch(ops::Plan& plan, std::size_t output);

}  // namespace floret
