#pragma once

#include "ops/recorded_plan.hpp"

namespace floret::eval::gpu {

/// Loads the plan's weights for the runtime's maps. Returns whether the plan then takes a padded input.
bool prepare_weights(ops::RecordedPlan& plan, const device::Runtime& runtime);

/// One convolution of a prepared plan, without a residual, in two launches.
Tensor run_conv(const ops::RecordedPlan& plan, const plan::Node& conv, const Tensor& x, int padding);

/// Runs a prepared plan on the current stream, and calls `on_output` with each output's position in `plan.outputs` as
/// soon as the work for it is launched. Convolutions, pooling and upsampling write straight into concatenations.
void run_plan(const ops::RecordedPlan& plan, const Tensor& input,
              const std::function<void(int, const Tensor&)>& on_output);

}  // namespace floret::eval::gpu
