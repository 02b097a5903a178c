#include "nn/v8_head.hpp"

#include <fmt/format.h>

namespace floret::nn {
namespace {

// Upstream's widths and initial biases.
constexpr int least_box_width = 16;
constexpr int most_widening_classes = 100;  ///< More classes than this make the class branch no wider
constexpr double initial_box_bias = 2;
constexpr double expected_objects_per_level = 5;  ///< On each level of an image, over all classes

plan::HeadLayout v8_layout(const ModelConfig& config) {
  return {.box_channels = 4 * config.bins, .row_length = config.class_count(), .gate_end = config.class_count()};
}

}  // namespace

V8Head::V8Head(const ModelConfig& config, const std::vector<HeadInput>& inputs) : Head(inputs, v8_layout(config)) {
  const int classes = config.class_count();
  const int box_channels = layout().box_channels;
  const int finest = inputs[0].channels;
  const int box_width = std::max({least_box_width, finest / 4, box_channels});
  const int class_width = std::max(finest, std::min(classes, most_widening_classes));
  for (std::size_t level = 0; level < inputs.size(); ++level) {
    const auto [channels, stride] = inputs[level];
    const SeedScope seed(std::to_string(stride));
    const double class_bias = std::log(expected_objects_per_level / classes / cells_at_640(stride));
    box_branches_.push_back(
        add_branch(fmt::format("cv2.{}", level), channels, box_width, box_channels, initial_box_bias));
    class_branches_.push_back(add_branch(fmt::format("cv3.{}", level), channels, class_width, classes, class_bias));
  }
  add<Module>("dfl.conv")->register_buffer("weight", at::arange(config.bins, at::kFloat).view({1, -1, 1, 1}));
}

V8Head::Branch V8Head::add_branch(const std::string& path, int inputs, int hidden, int outputs, double bias) {
  const auto first = add<Conv>(path + ".0", inputs, hidden, 3);
  const auto second = add<Conv>(path + ".1", hidden, hidden, 3);
  const auto last = add<Convolution>(path + ".2", hidden, outputs, 1, 1, true);
  last->bias.detach().fill_(bias);
  return {first, second, last};
}

std::vector<Tensor> V8Head::forward(const std::vector<Tensor>& features) {
  std::vector<Tensor> maps;
  for (const auto* branches : {&box_branches_, &class_branches_}) {
    for (std::size_t level = 0; level < features.size(); ++level) {
      Tensor& map = maps.emplace_back(features[level]);
      for (const auto& block : (*branches)[level]) map = block->forward(map);
    }
  }
  return maps;
}

RawOutput V8Head::assemble(const std::vector<Tensor>& maps) const {
  std::vector<Tensor> parts(maps.size());
  std::ranges::transform(maps, parts.begin(), [](const Tensor& map) { return rows_of(map, map.size(1)); });
  const at::TensorList all = parts;
  return {grid_of(maps), {at::cat(all.slice(0, strides().size()), 1), at::cat(all.slice(strides().size()), 1)}};
}

Tensor V8Head::priors(const kernels::CellGrid& grid, at::Device device) const { return cell_points(grid, device); }

Decoded V8Head::decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const {
  const std::vector<Tensor> sides = expected_sides(logits[0]).chunk(2, 2);
  const Tensor boxes = at::cat({priors.narrow(1, 0, 2) + (sides[1] - sides[0]) / 2, sides[0] + sides[1]}, 2);
  return {boxes * priors.narrow(1, 2, 1), logits[1].to(at::kFloat).sigmoid(), {}};
}

Tensor expected_sides(const Tensor& box_logits) {
  const Tensor shares = box_logits.unflatten(-1, {4, -1}).softmax(-1, at::kFloat);
  return (shares * at::arange(shares.size(-1), shares.options())).sum(-1);
}

}  // namespace floret::nn
