#include "export/onnx/writer.hpp"

#include <fmt/ranges.h>

#include "export/onnx/operators.hpp"
#include "infer/passes.hpp"
#include "ops/recorder.hpp"

namespace floret::onnx {
namespace {

/// To upstream's output: [batch, 4 + classes, cells] for v8, and [batch, predictions, 5 + classes] for v5.
ops::Plan trace_with_decoding(nn::Network& network, cv::Size size) {
  const at::NoGradGuard no_gradient;
  const Tensor input = at::zeros({1, 3, size.height, size.width});
  ops::Plan plan;
  {
    ops::Recorder recorder(input, ops::Recorder::Depth::operators, network.state());
    const auto [boxes, classes, objectness] = network.head().decode(network.forward(input));
    plan = recorder.finish({objectness.defined() ? at::cat({boxes, objectness, classes}, 2)
                                                 : at::cat({boxes, classes}, 2).transpose(1, 2)});
  }
  fuse(plan);
  return plan;
}

/// Readers evaluate some of these as Python literals, which JSON's strings also are.
std::map<std::string, std::string> metadata_of(const nn::Weights& weights, const nn::Network& network, int batch) {
  std::vector<std::string> names(weights.names.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}: {}", i, to_text(weights.names[i]));
  return {{"task", "detect"},
          {"stride", std::to_string(network.head().strides().back())},
          {"batch", std::to_string(batch)},
          {"channels", "3"},
          {"imgsz", fmt::format("[{}, {}]", weights.input_size.height, weights.input_size.width)},
          {"names", fmt::format("{{{}}}", fmt::join(names, ", "))},
          {"confidence", fmt::to_string(weights.confidence)}};
}

}  // namespace

std::string serialise_model(const nn::Weights& weights, std::optional<int> batch) {
  const auto network = weights.build();
  const ops::Plan plan = trace_with_decoding(*network, weights.input_size);
  Graph graph;
  std::vector<std::string> names(plan.values.size());
  names[0] = "images";
  for (const ops::Node& node : plan.nodes) {
    std::vector<std::string> inputs;
    for (const int value : node.inputs) {
      if (names[value].empty()) names[value] = graph.constant(plan.values[value].constant);
      inputs.push_back(names[value]);
    }
    const std::vector<std::string> outputs = translate(graph, plan, node, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) names[node.outputs[i]] = outputs[i];
  }
  const auto port = [&](const std::string& name, int value) {
    Graph::Port result{name, plan.values[value].shape};
    result.shape[0] = batch.value_or(-1);
    return result;
  };
  const std::string output = graph.add("Identity", {names[plan.outputs[0]]}, {}, "output0");
  return graph.serialise(port("images", 0), port(output, plan.outputs[0]),
                         metadata_of(weights, *network, batch.value_or(1)));
}

}  // namespace floret::onnx
