#pragma once

// The functions here are defined only when `cpu::is_built`, so call them inside `if constexpr`.

#include "infer/backend.hpp"
#include "nn/weights.hpp"
#include "ops/plan.hpp"

namespace floret::cpu {

#ifdef FLORET_ONEDNN
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

/// Whether oneDNN has fast kernels for that type on this processor.
bool supports(at::ScalarType type);

/// Runs the plan with oneDNN, an image at a time, in fixed buffers. A v8 head's box branches are evaluated only at the
/// cells whose class score passes the threshold.
std::unique_ptr<Backend> make_backend(ops::Plan plan, const nn::Network& network, at::ScalarType type,
                                      const nn::ActivationRanges& int8_ranges);

}  // namespace floret::cpu
