#pragma once

#include <opencv2/core/types.hpp>

#include "nn/network.hpp"
#include "nn/tensor_file.hpp"
#include "ops/recorded_plan.hpp"
#include "plan/model.hpp"

namespace floret::nn {

/// The plan from one image of that size to the head's maps, not yet fused. It refers to the network, which is in
/// evaluation mode on `device`, for the blocks that it runs whole.
ops::RecordedPlan record_plan(Network& network, cv::Size size, at::Device device);

/// A recorded plan as the CPU executor takes it.
plan::Model model_for_executor(plan::Plan plan, const Head& head);

/// Adds the plan of a network on the CPU to a file that holds its tensors. If a plan cannot hold one of the network's
/// modules, the file names that instead.
void store_plan(Network& network, cv::Size input_size, TensorFile& file);

}  // namespace floret::nn
