#include "plan/model.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace floret::plan {
namespace {

// Far above real use. They keep the executor's arithmetic on sizes from overflowing.
constexpr int most_channels = 1 << 19;
constexpr int widest_kernel = 31;
constexpr int largest_dilation = 64;
constexpr int coarsest_stride = 32;
constexpr int most_levels = 6;

constexpr int anchors_a_cell = 3;
constexpr int objectness_column = 4;

/// A map's shape at any input size.
struct MapShape {
  std::int64_t channels;
  int stride;

  bool operator==(const MapShape&) const = default;
};

void demand(bool holds, const char* fault) {
  if (!holds) reject("{}", fault);
}

void demand_shapes(const std::vector<Array>& arrays, const std::vector<std::vector<std::int64_t>>& shapes) {
  demand(std::ranges::equal(arrays, shapes, {}, &Array::shape), "its parameters do not fit its input");
}

/// The length of an axis of one of the arrays, or 0 if there is none.
std::int64_t side_of(const std::vector<Array>& arrays, std::size_t array, std::size_t axis) {
  return array < arrays.size() && axis < arrays[array].shape.size() ? arrays[array].shape[axis] : 0;
}

MapShape conv_result(const Node& node, const std::vector<MapShape>& inputs) {
  const auto [stride, padding, dilation, groups] = node.geometry;
  const std::int64_t outputs = side_of({node.weight}, 0, 0);
  const std::int64_t kernel = side_of({node.weight}, 0, 1);
  demand(outputs > 0 && kernel > 0 && kernel <= widest_kernel, "its weight is not that of a convolution");
  demand(groups > 0 && inputs[0].channels % groups == 0 && outputs % groups == 0,
         "its groups do not divide its channels");
  demand_shapes({node.weight}, {{outputs, kernel, kernel, inputs[0].channels / groups}});
  if (node.bias) demand_shapes({node.bias}, {{outputs}});
  demand(stride > 0 && stride <= coarsest_stride && coarsest_stride % stride == 0, "its stride is not a power of two");
  demand(dilation > 0 && dilation <= largest_dilation, "its dilation is out of range");
  const std::int64_t lost_pixels = dilation * (kernel - 1) - 2 * std::int64_t{padding};
  demand(padding >= 0 && lost_pixels >= 0 && lost_pixels < stride, "its padding does not keep the map's size");
  const MapShape result{outputs, inputs[0].stride * stride};
  demand(inputs.size() == 1 || (inputs.size() == 2 && inputs[1] == result), "its residual does not fit");
  return result;
}

void check_block(const Node& node, std::int64_t channels) {
  const std::vector<Array>& parameters = node.parameters;
  const std::int64_t width = side_of(parameters, 0, 0);
  demand(width > 0 && node.block != Block::foreign, "it is not a block that floret knows");
  if (node.block == Block::ema) {
    demand(channels % width == 0, "its groups do not divide its channels");
    demand_shapes(parameters, {{width, 1, 1, width}, {width}, {width}, {width}, {width, 3, 3, width}, {width}});
    return;
  }
  const std::int64_t kernel = side_of(parameters, 4, 1);
  demand(kernel % 2 == 1 && kernel <= widest_kernel, "its spatial kernel is not of an odd size");
  demand_shapes(parameters,
                {{width, channels}, {width}, {channels, width}, {channels}, {1, kernel, kernel, 2}, {1}, {1}});
}

MapShape result_of(const Node& node, const std::vector<MapShape>& inputs, std::int64_t stated_channels) {
  demand(!inputs.empty(), "it has no input");
  if (node.op == Op::conv) return conv_result(node, inputs);
  const std::size_t needed_inputs = node.op == Op::add || node.op == Op::dysample ? 2 : 1;
  demand(node.op == Op::concat || inputs.size() == needed_inputs, "it has the wrong number of inputs");
  MapShape result = inputs[0];
  switch (node.op) {
    case Op::affine:
      demand_shapes({node.weight, node.bias}, {{result.channels}, {result.channels}});
      return result;
    case Op::add:
      demand(inputs[1] == result, "it adds maps of different shapes");
      return result;
    case Op::concat:
      for (const MapShape& part : std::span(inputs).subspan(1)) {
        demand(part.stride == result.stride, "it joins maps of different sizes");
        result.channels += part.channels;
      }
      return result;
    case Op::slice:
      demand(node.first_channel >= 0 && stated_channels <= result.channels - node.first_channel,
             "it takes channels that its input lacks");
      return {stated_channels, result.stride};
    case Op::max_pool:
      demand(node.radius >= 0 && node.radius <= widest_kernel, "its radius is out of range");
      return result;
    case Op::dysample:
      demand(result.channels % dysample_groups == 0 && inputs[1] == MapShape{8 * dysample_groups, result.stride},
             "its offsets do not fit its input");
      return {result.channels, result.stride / 2};
    case Op::upsample:
      return {result.channels, result.stride / 2};
    default:
      check_block(node, result.channels);
      return result;
  }
}

void check_head(const Model& model, const std::vector<MapShape>& shapes) {
  const HeadLayout& head = model.head;
  const int levels = model.levels();
  demand(levels > 0 && levels <= most_levels, "it has the wrong number of maps");
  demand(head.row_length > head.first_class && head.row_length <= most_channels, "it has no classes");
  demand(head.gate_begin >= 0 && head.gate_begin < head.gate_end && head.gate_end <= head.row_length,
         "its gate is out of range");
  if (head.has_box_maps()) {
    demand(std::ssize(model.plan.outputs) == 2 * levels, "it has the wrong number of maps");
    demand(head.box_channels % 4 == 0 && head.predictions_per_cell == 1 && head.first_class == 0 &&
               model.anchor_sizes.empty(),
           "its rows are of an unknown kind");
  } else {
    demand(head.predictions_per_cell == anchors_a_cell && head.first_class == objectness_column + 1 &&
               std::ssize(model.anchor_sizes) == levels * anchors_a_cell,
           "its rows are of an unknown kind");
  }
  for (int level = 0; level < levels; ++level) {
    const MapShape scores = shapes[model.score_map(level)];
    demand(scores.channels == head.score_channels(), "a map of scores does not fit");
    demand(!head.has_box_maps() || shapes[model.plan.outputs[level]] == MapShape{head.box_channels, scores.stride},
           "a map of boxes does not fit");
  }
}

}  // namespace

void infer_shapes(Model& model, int width, int height) {
  Plan& plan = model.plan;
  std::vector<MapShape> shapes(plan.values.size(), {3, 1});
  for (const Node& node : plan.nodes) {
    std::vector<MapShape> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), [&](int value) { return shapes[value]; });
    const int output = node.outputs[0];
    with_origin(fmt::format("node {} ({})", output, printable(plan.values[output].name)), [&] {
      const MapShape result = result_of(node, inputs, plan.channels(output));
      demand(result.channels > 0 && result.channels <= most_channels, "its channels are out of range");
      demand(result.stride > 0 && result.stride <= coarsest_stride, "its stride is out of range");
      shapes[output] = result;
    });
  }
  with_origin("the head", [&] { check_head(model, shapes); });
  for (std::size_t value = 0; value < shapes.size(); ++value)
    plan.values[value].shape = {1, shapes[value].channels, height / shapes[value].stride, width / shapes[value].stride};
}

}  // namespace floret::plan
