#pragma once

#include <opencv2/core/types.hpp>

#include "export/onnx/graph.hpp"

namespace floret::exporting::onnx {

/// Sides of 5 by 7 and of 11 by 13 coarsest cells. Being primes, they show which sides a number is a product of.
inline const std::array<cv::Size, 2> probe_sizes{{{5 * 32, 7 * 32}, {11 * 32, 13 * 32}}};

/// Takes one network's graphs at the two probe sizes. Each constant that differs between them is a multiple of the
/// input's height, its width, both, or their inverses, and `graph` is made to compute it from the shape of `input`.
/// Throws InputError if a module depends on the size in another way.
void free_input_size(Graph& graph, const Graph& other, const std::string& input);

}  // namespace floret::exporting::onnx
