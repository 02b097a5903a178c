#pragma once

#include "nn/weights.hpp"

namespace floret::nn {

/// Reads a YOLOv8 or YOLOv5 (v6.0 and later) detection checkpoint, with or without a P2 head, running nothing in it.
/// Throws InputError for any other architecture.
Weights parse_upstream_checkpoint(std::string_view bytes);

}  // namespace floret::nn
