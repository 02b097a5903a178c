#include "export/onnx/writer.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/json.hpp"
#include "export/onnx/free_size.hpp"
#include "export/onnx/operators.hpp"
#include "ops/recorder.hpp"
#include "plan/passes.hpp"

namespace floret::exporting::onnx {
namespace {

/// The head's priors from its maps' cell centres, so that they follow the input's size.
Tensor traced_priors(const nn::Head& head, const kernels::CellGrid& grid, const std::vector<Tensor>& maps) {
  const Tensor fixed = head.priors(grid, at::kCPU);
  const std::int64_t anchors = fixed.size(0) / grid.cell_count;
  const Tensor into_first_columns = at::eye(2, fixed.size(1));
  std::vector<Tensor> parts;
  for (int l = 0; l < grid.level_count; ++l) {
    const kernels::CellGrid::Level& level = grid.levels[l];
    const Tensor points = ops::to_nhwc(ops::cell_centres(maps[l])).reshape({-1, 2}).matmul(into_first_columns);
    for (int anchor = 0; anchor < anchors; ++anchor) {
      const Tensor stride_and_anchor = fixed[level.first * anchors + anchor * level.width * level.height].clone();
      stride_and_anchor.narrow(0, 0, 2).zero_();
      parts.push_back(points + stride_and_anchor);
    }
  }
  return at::cat(parts);
}

/// To Ultralytics' output, [batch, 4 + classes, predictions], or YOLOv5's, [batch, predictions, 5 + classes].
ops::RecordedPlan trace_with_decoding(nn::Network& network, cv::Size size, const ExportOptions& options) {
  const at::NoGradGuard no_gradient;
  const Tensor input = at::zeros({1, 3, size.height, size.width});
  const nn::Head& head = network.head();
  ops::RecordedPlan plan;
  {
    ops::Recorder recorder(input, ops::Recorder::Depth::operators, network.state());
    const std::vector<Tensor> maps = network.head_maps(input);
    const nn::RawOutput raw = head.assemble(maps);
    const nn::Decoded decoded =
        options.free_size ? head.decode(raw, traced_priors(head, raw.grid, maps)) : head.decode(raw);
    plan =
        recorder.finish({options.output == "yolov5" ? at::cat({decoded.boxes, decoded.objectness, decoded.classes}, 2)
                                                    : at::cat({decoded.boxes, decoded.scores()}, 2).transpose(1, 2)});
  }
  plan::fuse(plan);
  return plan;
}

/// From "images" to "output0".
Graph graph_of(const ops::RecordedPlan& plan) {
  Graph graph;
  std::vector<std::string> names(plan.values.size());
  names[0] = "images";
  for (const plan::Node& node : plan.nodes) {
    std::vector<std::string> inputs;
    for (const int value : node.inputs) {
      if (names[value].empty()) names[value] = graph.constant(plan.constants.at(value));
      inputs.push_back(names[value]);
    }
    const std::vector<std::string> outputs = translate(graph, plan, node, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) names[node.outputs[i]] = outputs[i];
  }
  graph.add("Identity", {names[plan.outputs[0]]}, {}, "output0");
  return graph;
}

/// Readers evaluate some of these as Python literals, which JSON's strings also are.
std::map<std::string, std::string> metadata_of(const nn::Weights& weights, const nn::Network& network,
                                               const ExportOptions& options) {
  std::vector<std::string> names(weights.names.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}: {}", i, to_text(weights.names[i]));
  return {{"task", "detect"},
          {"stride", std::to_string(network.head().strides().back())},
          {"batch", std::to_string(options.batch.value_or(1))},
          {"layout", options.output},
          {"channels", "3"},
          {"imgsz", fmt::format("[{}, {}]", weights.input_size.height, weights.input_size.width)},
          {"names", fmt::format("{{{}}}", fmt::join(names, ", "))},
          {"confidence", fmt::to_string(weights.confidence)}};
}

}  // namespace

std::string serialise_model(const nn::Weights& weights, const ExportOptions& options) {
  const bool as_yolov5 = options.output == "yolov5";
  const auto network = weights.build();
  if (as_yolov5 && !network->head().layout().has_objectness)
    reject("export.output is yolov5, but a {} has no objectness", network->family().title);
  const ops::RecordedPlan plan =
      trace_with_decoding(*network, options.free_size ? probe_sizes[0] : weights.input_size, options);
  Graph graph = graph_of(plan);

  const auto port = [&](const std::string& name, int value) {
    const Ints& shape = plan.values[value].shape;
    Graph::Port result{name, {shape.begin(), shape.end()}};
    if (options.batch)
      result.shape[0] = *options.batch;
    else
      result.shape[0] = "batch";
    return result;
  };
  Graph::Port input = port("images", 0);
  Graph::Port output = port("output0", plan.outputs[0]);
  if (options.free_size) {
    free_input_size(graph, graph_of(trace_with_decoding(*network, probe_sizes[1], options)), input.name);
    input.shape[2] = "height";
    input.shape[3] = "width";
    output.shape[as_yolov5 ? 1 : 2] = "anchors";
  }
  return graph.serialise(input, output, metadata_of(weights, *network, options));
}

}  // namespace floret::exporting::onnx
