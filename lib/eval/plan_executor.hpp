#pragma once

// Recording a network's plan, and running it node by node through ATen.

#include <opencv2/core/types.hpp>

#include "nn/network.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval {

/// The fused plan from one image of that size to the head's maps. It refers to the network, which is in evaluation
/// mode on `device`, for the blocks that it runs whole.
ops::RecordedPlan trace_network(nn::Network& network, cv::Size size, at::Device device);

/// The plan must be loaded, as for run_plan.
Tensor run_node(const ops::RecordedPlan& plan, const plan::Node& node, const std::vector<Tensor>& inputs);

/// Returns the plan's outputs. `observe` sees the input and each result, with its index.
std::vector<Tensor> run_plan(const ops::RecordedPlan& plan, const Tensor& input,
                             const std::function<void(int, const Tensor&)>& observe = {});

}  // namespace floret::eval
