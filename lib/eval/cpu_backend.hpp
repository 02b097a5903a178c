#pragma once

#include "eval/backend.hpp"
#include "nn/weights.hpp"
#include "ops/recorded_plan.hpp"
#include "runtime/cpu/packed_weights.hpp"

namespace floret::eval {

/// Whether the runtime has the CPU executor, which alone can run int8.
bool has_cpu_backend(const device::Runtime& runtime);

/// The CPU executor of runtime/cpu, which calls LibTorch for a program's own blocks.
std::unique_ptr<Backend> make_cpu_backend(ops::RecordedPlan plan, const nn::Head& head, at::ScalarType type,
                                          const nn::ActivationRanges& int8_ranges, runtime::cpu::WeightCache& cache);

}  // namespace floret::eval
