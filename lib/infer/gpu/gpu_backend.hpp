#pragma once

#include "infer/backend.hpp"
#include "nn/network.hpp"
#include "ops/plan.hpp"

namespace floret::gpu {

/// Does everything from the upload to the download of the boxes on a GPU, on the current stream. If the runtime has
/// graphs, that is one graph, and YOLOv8's boxes are computed on demand.
std::unique_ptr<Backend> make_backend(ops::Plan plan, const nn::Network& network, const Runtime& runtime);

}  // namespace floret::gpu
