#pragma once

// The functions here are defined only when `cpu::is_built`, so call them inside `if constexpr`.

#include "eval/backend.hpp"
#include "nn/weights.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval::cpu {

#ifdef FLORET_ONEDNN
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

/// Whether oneDNN has fast kernels for that type on this processor.
bool supports(at::ScalarType type);

/// Runs the plan with oneDNN, an image at a time, in fixed buffers. A head's box maps, if it has them, are evaluated
/// only at the cells whose class score passes the threshold.
std::unique_ptr<Backend> make_backend(ops::RecordedPlan plan, const nn::Head& head, at::ScalarType type,
                                      const nn::ActivationRanges& int8_ranges);

}  // namespace floret::eval::cpu
