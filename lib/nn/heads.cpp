#include "nn/heads.hpp"

#include <span>

#include "core/error.hpp"

namespace floret::nn {
namespace {

/// The initial biases assume an image of 640 px.
double cells_at_640(int stride) { return std::pow(640.0 / stride, 2); }

ops::CellGrid grid_of(const std::vector<Tensor>& maps, const std::vector<int>& strides) {
  return cell_grid(maps[0].size(3) * strides[0], maps[0].size(2) * strides[0], strides);
}

Tensor rows_of(const Tensor& map, std::int64_t columns) {
  return ops::to_nhwc(map).reshape({map.size(0), -1, columns});
}

}  // namespace

Head::Head(const std::vector<HeadInput>& inputs) {
  for (const HeadInput& input : inputs) strides_.push_back(input.stride);
  if (strides_.size() > ops::CellGrid::max_levels ||
      std::ranges::adjacent_find(strides_, std::greater_equal{}) != strides_.end())
    reject("model.layers: the head takes at most {} maps, listed fine to coarse", ops::CellGrid::max_levels);
}

HeadV8::HeadV8(const ModelConfig& config, const std::vector<HeadInput>& inputs) : Head(inputs) {
  const int classes = config.class_count(), finest = inputs[0].channels;
  const int box_width = std::max({16, finest / 4, 4 * config.bins}),
            class_width = std::max(finest, std::min(classes, 100));
  for (std::size_t level = 0; level < inputs.size(); ++level) {
    const auto [channels, stride] = inputs[level];
    const SeedScope seed(std::to_string(stride));
    box_branches_.push_back(add_branch(fmt::format("cv2.{}", level), channels, box_width, 4 * config.bins, 2));
    class_branches_.push_back(add_branch(fmt::format("cv3.{}", level), channels, class_width, classes,
                                         std::log(5.0 / classes / cells_at_640(stride))));
  }
  add<Module>("dfl.conv")->register_buffer("weight", at::arange(config.bins, at::kFloat).view({1, -1, 1, 1}));
}

HeadV8::Branch HeadV8::add_branch(const std::string& path, int inputs, int hidden, int outputs, double bias) {
  const auto first = add<Conv>(path + ".0", inputs, hidden, 3), second = add<Conv>(path + ".1", hidden, hidden, 3);
  const auto last = add<Convolution>(path + ".2", hidden, outputs, 1, 1, true);
  last->bias.detach().fill_(bias);
  return {first, second, last};
}

std::vector<Tensor> HeadV8::forward(const std::vector<Tensor>& features) {
  std::vector<Tensor> maps;
  for (const auto* branches : {&box_branches_, &class_branches_}) {
    for (std::size_t level = 0; level < features.size(); ++level) {
      Tensor& map = maps.emplace_back(features[level]);
      for (const auto& block : (*branches)[level]) map = block->forward(map);
    }
  }
  return maps;
}

RawOutput HeadV8::assemble(const std::vector<Tensor>& maps) const {
  std::vector<Tensor> parts(maps.size());
  std::ranges::transform(maps, parts.begin(), [](const Tensor& map) { return rows_of(map, map.size(1)); });
  const at::TensorList all = parts;
  return {grid_of(maps, strides()),
          {at::cat(all.slice(0, strides().size()), 1), at::cat(all.slice(strides().size()), 1)}};
}

Tensor HeadV8::priors(const ops::CellGrid& grid, at::Device device) const { return cell_points(grid, device); }

Decoded HeadV8::decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const {
  const std::vector<Tensor> sides = expected_sides(logits[0]).chunk(2, 2);
  const Tensor boxes = at::cat({priors.narrow(1, 0, 2) + (sides[1] - sides[0]) / 2, sides[0] + sides[1]}, 2);
  return {boxes * priors.narrow(1, 2, 1), logits[1].to(at::kFloat).sigmoid(), {}};
}

HeadV5::HeadV5(const ModelConfig& config, const std::vector<HeadInput>& inputs) : Head(inputs) {
  const int classes = config.class_count(), levels = static_cast<int>(inputs.size());
  Anchors anchors = config.anchors.empty() ? default_anchors(strides()) : config.anchors;
  if (std::ssize(anchors) != anchors_per_level * levels)
    reject("model.anchors has {} anchors; a head with {} levels needs {}", anchors.size(), levels,
           anchors_per_level * levels);
  anchors_ = register_buffer("anchors", at::from_blob(anchors.data(), {levels, anchors_per_level, 2}) /
                                            at::tensor(strides()).view({-1, 1, 1}));
  for (const auto [channels, stride] : inputs) {
    const SeedScope seed(std::to_string(stride));
    const std::string path = fmt::format("m.{}", outputs_.size());
    outputs_.push_back(add<Convolution>(path, channels, anchors_per_level * (5 + classes), 1, 1, true));
    const Tensor bias = outputs_.back()->bias.detach().view({anchors_per_level, -1});
    bias.narrow(1, 4, 1).add_(std::log(8 / cells_at_640(stride)));
    bias.narrow(1, 5, classes).add_(std::log(0.6 / (classes - 0.99999)));
  }
}

std::vector<Tensor> HeadV5::forward(const std::vector<Tensor>& features) {
  std::vector<Tensor> maps(features.size());
  for (std::size_t level = 0; level < maps.size(); ++level) maps[level] = outputs_[level]->forward(features[level]);
  return maps;
}

RawOutput HeadV5::assemble(const std::vector<Tensor>& maps) const {
  RawOutput raw{grid_of(maps, strides()), {}};
  for (const Tensor& map : maps) raw.tensors.push_back(rows_of(map, map.size(1) / anchors_per_level));
  return raw;
}

std::vector<Tensor> HeadV5::rows(const RawOutput& raw) const {
  std::vector<Tensor> levels = raw.tensors;
  for (Tensor& level : levels) level = level.unflatten(1, {-1, anchors_per_level}).transpose(1, 2).flatten(1, 2);
  return {at::cat(levels, 1)};
}

Tensor HeadV5::priors(const ops::CellGrid& grid, at::Device device) const {
  const Tensor points = cell_points(grid, device);
  std::vector<Tensor> levels;
  for (int l = 0; l < grid.level_count; ++l) {
    const std::int64_t cells = grid.levels[l].width * grid.levels[l].height;
    const Tensor sizes = anchors_[l].unsqueeze(1).expand({-1, cells, -1}).flatten(0, 1);
    levels.push_back(at::cat({points.narrow(0, grid.levels[l].first, cells).repeat({anchors_per_level, 1}), sizes}, 1));
  }
  return at::cat(levels);
}

Decoded HeadV5::decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const {
  const Tensor values = logits[0].to(at::kFloat).sigmoid();
  const Tensor centres = values.narrow(2, 0, 2) * 2 + (priors.narrow(1, 0, 2) - 1);
  const Tensor sizes = values.narrow(2, 2, 2).square() * (4 * priors.narrow(1, 3, 2));
  return {at::cat({centres, sizes}, 2) * priors.narrow(1, 2, 1), values.slice(2, 5), values.narrow(2, 4, 1)};
}

ops::CellGrid cell_grid(int width, int height, const std::vector<int>& strides) {
  ops::CellGrid grid{};
  for (const int stride : strides) {
    grid.levels[grid.level_count++] = {grid.cell_count, width / stride, height / stride, stride};
    grid.cell_count += (width / stride) * (height / stride);
  }
  return grid;
}

Tensor cell_points(const ops::CellGrid& grid, at::Device device) {
  // Made on the device, since a CUDA graph cannot record a copy from pageable memory.
  const auto options = at::TensorOptions(at::kFloat).device(device);
  Tensor points = at::empty({grid.cell_count, 3}, options);
  for (const auto& level : std::span(grid.levels, grid.level_count)) {
    const Tensor cells = points.narrow(0, level.first, level.width * level.height).view({level.height, level.width, 3});
    cells.select(2, 0).copy_(at::arange(0.5, level.width, options));
    cells.select(2, 1).copy_(at::arange(0.5, level.height, options).unsqueeze(1));
    cells.select(2, 2).fill_(level.stride);
  }
  return points;
}

Tensor expected_sides(const Tensor& box_logits) {
  const Tensor shares = box_logits.unflatten(-1, {4, -1}).softmax(-1, at::kFloat);
  return (shares * at::arange(shares.size(-1), shares.options())).sum(-1);
}

Anchors default_anchors(const std::vector<int>& strides) {
  const std::map<int, Anchors> coco{{8, {{10, 13}, {16, 30}, {33, 23}}},
                                    {16, {{30, 61}, {62, 45}, {59, 119}}},
                                    {32, {{116, 90}, {156, 198}, {373, 326}}}};
  Anchors anchors;
  for (const int stride : strides) {
    const int nearest = coco.contains(stride) ? stride : 8;
    for (const auto [width, height] : coco.at(nearest))
      anchors.push_back({width * stride / nearest, height * stride / nearest});
  }
  return anchors;
}

}  // namespace floret::nn
