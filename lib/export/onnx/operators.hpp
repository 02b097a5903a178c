#pragma once

#include "export/onnx/graph.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::exporting::onnx {

/// Adds the operators for one node of a plan that was recorded at batch 1, given the names of its inputs, and returns
/// those of its outputs. They serve any batch size. Throws InputError for an ATen operator that it does not know.
std::vector<std::string> translate(Graph& graph, const ops::RecordedPlan& plan, const plan::Node& node,
                                   const std::vector<std::string>& inputs);

}  // namespace floret::exporting::onnx
