#include "nn/v5_head.hpp"

#include "core/error.hpp"

namespace floret::nn {
namespace {

// Upstream's initial biases.
constexpr double expected_objects = 8;        ///< On each level of an image
constexpr double wrong_class_odds = 0.6;      ///< Shared among the other classes
constexpr double almost_one_class = 0.99999;  ///< Leaves a model of one class something to divide by

plan::HeadLayout v5_layout(const ModelConfig& config) {
  return {.predictions_per_cell = anchors_per_level,
          .row_length = V5Head::first_class_column + config.class_count(),
          .first_class = V5Head::first_class_column,
          .gate_begin = V5Head::objectness_column,
          .gate_end = V5Head::objectness_column + 1,
          .has_objectness = true,
          .has_anchor_boxes = true};
}

}  // namespace

V5Head::V5Head(const ModelConfig& config, const std::vector<HeadInput>& inputs) : Head(inputs, v5_layout(config)) {
  const int classes = config.class_count();
  const int levels = static_cast<int>(inputs.size());
  Anchors anchors = config.anchors.empty() ? default_anchors() : config.anchors;
  if (std::ssize(anchors) != anchors_per_level * levels)
    reject("model.anchors has {} anchors; a head with {} levels needs {}", anchors.size(), levels,
           anchors_per_level * levels);
  const Tensor in_pixels = at::from_blob(anchors.data(), {levels, anchors_per_level, 2});
  anchors_ = register_buffer("anchors", in_pixels / at::tensor(strides()).view({-1, 1, 1}));
  for (const auto [channels, stride] : inputs) {
    const SeedScope seed(std::to_string(stride));
    const std::string path = fmt::format("m.{}", outputs_.size());
    outputs_.push_back(add<Convolution>(path, channels, layout().score_channels(), 1, 1, true));
    const Tensor bias = outputs_.back()->bias.detach().view({anchors_per_level, -1});
    bias.narrow(1, objectness_column, 1).add_(std::log(expected_objects / cells_at_640(stride)));
    bias.narrow(1, first_class_column, classes).add_(std::log(wrong_class_odds / (classes - almost_one_class)));
  }
}

std::vector<Tensor> V5Head::forward(const std::vector<Tensor>& features) {
  std::vector<Tensor> maps(features.size());
  for (std::size_t level = 0; level < maps.size(); ++level) maps[level] = outputs_[level]->forward(features[level]);
  return maps;
}

RawOutput V5Head::assemble(const std::vector<Tensor>& maps) const {
  RawOutput raw{grid_of(maps), {}};
  for (const Tensor& map : maps) raw.tensors.push_back(rows_of(map, map.size(1) / anchors_per_level));
  return raw;
}

std::vector<Tensor> V5Head::rows(const RawOutput& raw) const {
  std::vector<Tensor> levels = raw.tensors;
  for (Tensor& level : levels) level = level.unflatten(1, {-1, anchors_per_level}).transpose(1, 2).flatten(1, 2);
  return {at::cat(levels, 1)};
}

Tensor V5Head::priors(const kernels::CellGrid& grid, at::Device device) const {
  const Tensor points = cell_points(grid, device);
  std::vector<Tensor> levels;
  for (int l = 0; l < grid.level_count; ++l) {
    const std::int64_t cells = grid.levels[l].width * grid.levels[l].height;
    const Tensor sizes = anchors_[l].unsqueeze(1).expand({-1, cells, -1}).flatten(0, 1);
    levels.push_back(at::cat({points.narrow(0, grid.levels[l].first, cells).repeat({anchors_per_level, 1}), sizes}, 1));
  }
  return at::cat(levels);
}

Decoded V5Head::decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const {
  const Tensor values = logits[0].to(at::kFloat).sigmoid();
  const Tensor centres = values.narrow(2, 0, 2) * 2 + (priors.narrow(1, 0, 2) - 1);
  const Tensor sizes = values.narrow(2, 2, 2).square() * (4 * priors.narrow(1, 3, 2));
  return {at::cat({centres, sizes}, 2) * priors.narrow(1, 2, 1), values.slice(2, first_class_column),
          values.narrow(2, objectness_column, 1)};
}

std::vector<std::array<float, 2>> V5Head::anchor_sizes() const {
  const Tensor packed = anchors_.cpu().contiguous();
  std::vector<std::array<float, 2>> sizes(packed.numel() / 2);
  std::memcpy(sizes.data(), packed.const_data_ptr<float>(), packed.nbytes());
  return sizes;
}

Anchors V5Head::default_anchors() const {
  const std::map<int, Anchors> coco{{8, {{10, 13}, {16, 30}, {33, 23}}},
                                    {16, {{30, 61}, {62, 45}, {59, 119}}},
                                    {32, {{116, 90}, {156, 198}, {373, 326}}}};
  Anchors anchors;
  for (const int stride : strides()) {
    const int nearest = coco.contains(stride) ? stride : 8;
    for (const auto [width, height] : coco.at(nearest))
      anchors.push_back({width * stride / nearest, height * stride / nearest});
  }
  return anchors;
}

}  // namespace floret::nn
