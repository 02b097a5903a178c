#pragma once

#include "plan/plan.hpp"

namespace floret::plan {

/// Folds each normalisation, activation and residual sum into the convolution before it. Afterwards every convolution
/// has a bias.
void fuse(Plan& plan);

/// Moves each EMA's 3×3 branch, which is recorded as a dense convolution, into the EMA's own parameters.
void absorb_ema_branches(Plan& plan);

/// Takes the run of dense, stride-1 convolutions that only `plan.outputs[output]` depends on out of the plan, and
/// returns it in order. That output becomes the run's input.
std::vector<Node> detach_branch(Plan& plan, std::size_t output);

}  // namespace floret::plan
