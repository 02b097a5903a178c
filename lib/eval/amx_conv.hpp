#pragma once

#include "plan/plan.hpp"
#include "runtime/cpu/program.hpp"

namespace floret::eval {

#ifdef FLORET_ONEDNN
inline constexpr bool has_onednn = true;
#else
inline constexpr bool has_onednn = false;
#endif

/// An ExecutorOptions::other_conv for Intel's matrix units, which floret's own kernels do not use. It takes the
/// convolutions that are wide enough to fill those. It is defined only if `has_onednn`.
runtime::cpu::MakeLayer conv_through_onednn(const plan::Node& conv);

}  // namespace floret::eval
