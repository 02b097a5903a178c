#pragma once

#include "ops/plan.hpp"

namespace floret::gpu {

/// Makes the convolutions' weights ready for maps of `type`. Returns whether the plan then takes a padded input.
bool prepare_weights(ops::Plan& plan, at::ScalarType type);

/// One convolution of a prepared plan, without a residual, in two launches.
Tensor run_conv(const ops::Node& conv, const Tensor& x, int padding);

/// Runs a prepared plan on the current stream, and calls `on_output` with each output's position in `plan.outputs` as
/// soon as the work for it is launched. Convolutions, pooling and upsampling write straight into concatenations.
void run_plan(const ops::Plan& plan, const Tensor& input, const std::function<void(int, const Tensor&)>& on_output);

}  // namespace floret::gpu
