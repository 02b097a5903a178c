#pragma once

#include "eval/backend.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval::gpu {

/// Does everything from the upload to the download of the boxes on a GPU, on the current stream. If the runtime has
/// graphs, that is one graph, and a head's box maps are computed on demand.
std::unique_ptr<Backend> make_backend(ops::RecordedPlan plan, const nn::Head& head, const device::Runtime& runtime);

}  // namespace floret::eval::gpu
