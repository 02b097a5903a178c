#pragma once

#include "eval/backend.hpp"
#include "nn/network.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval {

/// The network as it is written, which is the oracle for the other back ends.
std::unique_ptr<HostBackend> make_plain_backend(nn::Network& network, const device::Runtime& runtime);

/// The fused plan through ATen, for a CPU or a number format that has no faster back end.
std::unique_ptr<Backend> make_aten_backend(ops::RecordedPlan plan, const nn::Head& head,
                                           const device::Runtime& runtime);

}  // namespace floret::eval
