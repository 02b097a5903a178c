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

RawOutput HeadV8::forward(const std::vector<Tensor>& maps) {
  const auto run = [&](const std::vector<Branch>& branches) {
    std::vector<Tensor> levels = maps;
    for (std::size_t level = 0; level < maps.size(); ++level) {
      for (const auto& block : branches[level]) levels[level] = block->forward(levels[level]);
      levels[level] = rows_of(levels[level], levels[level].size(1));
    }
    return at::cat(levels, 1);
  };
  return {grid_of(maps, strides()), {run(box_branches_), run(class_branches_)}};
}

Decoded HeadV8::decode(const RawOutput& raw) const {
  const Tensor points = cell_points(raw.grid, raw.tensors[0].device());
  const std::vector<Tensor> sides = expected_sides(raw.tensors[0]).chunk(2, 2);
  const Tensor boxes = at::cat({points.narrow(1, 0, 2) + (sides[1] - sides[0]) / 2, sides[0] + sides[1]}, 2);
  return {boxes * points.narrow(1, 2, 1), raw.tensors[1].to(at::kFloat).sigmoid(), {}};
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

RawOutput HeadV5::forward(const std::vector<Tensor>& maps) {
  RawOutput raw{grid_of(maps, strides()), {}};
  for (std::size_t level = 0; level < maps.size(); ++level) {
    const Tensor map = outputs_[level]->forward(maps[level]);
    raw.tensors.push_back(rows_of(map, map.size(1) / anchors_per_level));
  }
  return raw;
}

Decoded HeadV5::decode(const RawOutput& raw) const {
  const Tensor points = cell_points(raw.grid, anchors_.device());
  std::vector<Tensor> levels;
  for (int l = 0; l < raw.grid.level_count; ++l) {
    const ops::CellGrid::Level& level = raw.grid.levels[l];
    // Listed by anchor, then cell, as upstream's output is.
    const Tensor values = raw.tensors[l].to(at::kFloat).sigmoid().unflatten(1, {-1, anchors_per_level}).transpose(1, 2);
    const Tensor cells = points.narrow(0, level.first, level.width * level.height).narrow(1, 0, 2);
    values.narrow(3, 0, 2).mul_(2).add_(cells - 1).mul_(level.stride);
    values.narrow(3, 2, 2).square_().mul_(4 * level.stride * anchors_[l].unsqueeze(1));
    levels.push_back(values.flatten(1, 2));
  }
  const Tensor all = at::cat(levels, 1);
  return {all.slice(2, 0, 4), all.slice(2, 5), all.slice(2, 4, 5)};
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
