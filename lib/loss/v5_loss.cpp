#include "loss/v5_loss.hpp"

#include <unordered_set>

#include "ops/launch.hpp"

namespace floret::loss {
namespace {

// Upstream's gains are for a head of three levels, on 80 classes at 640 px, and scale from there.
constexpr double reference_box_gain = 0.05;
constexpr double reference_class_gain = 0.5;
constexpr double reference_levels = 3;
constexpr double reference_classes = 80;
constexpr double reference_side_px = 640;

/// A row of the target tensor; all zero where it only pads.
struct MatchRow {
  std::array<float, 4> corners;
  std::array<float, 2> anchor;
  float class_id;
  float is_real;
  float sets_objectness;  ///< Of several matches of one prediction, the last does
};

/// Upstream's, from fine to coarse.
double objectness_weight(int level, int levels) {
  constexpr std::array<double, kernels::CellGrid::max_levels> weights{4, 1, 0.25, 0.06, 0.02, 0.02};
  constexpr std::array<double, 3> for_three_levels{4, 1, 0.4};
  return levels == 3 ? for_three_levels.at(level) : weights.at(level);
}

}  // namespace

float anchor_ratio(const std::array<float, 2>& size, const std::array<float, 2>& anchor) {
  return std::max({size[0] / anchor[0], anchor[0] / size[0], size[1] / anchor[1], anchor[1] / size[1]});
}

V5Loss::V5Loss(const ModelConfig& model, const LossOptions& options, const kernels::CellGrid& grid, at::Device device)
    : DetectionLoss(options, grid, device), anchors_(model.anchors) {}

std::vector<AnchorMatch> V5Loss::match(const std::vector<Label>& labels, int level) const {
  constexpr std::array<std::array<float, 2>, 5> shifts{{{0, 0}, {-0.5, 0}, {0, -0.5}, {0.5, 0}, {0, 0.5}}};
  const kernels::CellGrid::Level& cells = grid().levels[level];
  // A neighbouring cell counts if the centre lies in the half next to it, and it is not beyond the edge.
  const auto leans = [](float centre, float shift, int side) {
    const float from_edge = shift < 0 ? centre : side - centre;
    return shift == 0 || (from_edge - std::floor(from_edge) < 0.5F && from_edge > 1);
  };
  std::vector<AnchorMatch> matches;
  for (const auto [shift_x, shift_y] : shifts) {
    for (int anchor = 0; anchor < anchors_per_level; ++anchor) {
      for (const auto& [box, class_id] : labels) {
        if (anchor_ratio({box.width(), box.height()}, anchors_[level * anchors_per_level + anchor]) >=
            anchor_ratio_limit)
          continue;
        const float x = (box.x1 + box.x2) / 2 / cells.stride;
        const float y = (box.y1 + box.y2) / 2 / cells.stride;
        if (!leans(x, shift_x, cells.width) || !leans(y, shift_y, cells.height)) continue;
        const int column = std::clamp(static_cast<int>(x + shift_x), 0, cells.width - 1);
        const int row = std::clamp(static_cast<int>(y + shift_y), 0, cells.height - 1);
        matches.push_back({anchor,
                           row,
                           column,
                           class_id,
                           {x - column, y - row, box.width() / cells.stride, box.height() / cells.stride}});
      }
    }
  }
  return matches;
}

std::vector<Tensor> V5Loss::targets(const BatchLabels& labels) const {
  std::vector<std::vector<AnchorMatch>> lists;  // by level, then image
  for (int level = 0; level < grid().level_count; ++level)
    for (const auto& image : labels) lists.push_back(match(image, level));
  const std::int64_t capacity = padded(std::ranges::max_element(lists, {}, &std::vector<AnchorMatch>::size)->size());
  const Tensor indices = at::empty({grid().level_count, std::ssize(labels), capacity}, at::kLong);
  const Tensor table = at::empty({grid().level_count, std::ssize(labels), capacity, sizeof(MatchRow) / sizeof(float)});
  std::fill_n(ops::elements<std::int64_t>(indices), indices.numel(), 0);
  std::fill_n(ops::elements<MatchRow>(table), indices.numel(), MatchRow{});

  for (std::size_t list = 0; list < lists.size(); ++list) {
    const std::size_t level = list / labels.size();
    const kernels::CellGrid::Level& cells = grid().levels[level];
    std::unordered_set<std::int64_t> seen;
    for (std::size_t i = lists[list].size(); i-- > 0;) {
      const AnchorMatch& found = lists[list][i];
      const auto [x, y, width, height] = found.box;
      const auto [anchor_width, anchor_height] = anchors_[level * anchors_per_level + found.anchor];
      const std::int64_t index = (found.row * cells.width + found.column) * anchors_per_level + found.anchor;
      ops::elements<std::int64_t>(indices)[list * capacity + i] = index;
      ops::elements<MatchRow>(table)[list * capacity + i] = {
          {x - width / 2, y - height / 2, x + width / 2, y + height / 2},
          {anchor_width / cells.stride, anchor_height / cells.stride},
          static_cast<float>(found.class_id),
          1,
          static_cast<float>(seen.insert(index).second)};
    }
  }
  return {indices, table};
}

Tensor V5Loss::terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const {
  const int levels = grid().level_count;
  const std::int64_t classes = raw.tensors[0].size(2) - 5;
  Tensor box = at::zeros({}, targets[1].options());
  Tensor obj = box;
  Tensor cls = box;
  for (int level = 0; level < levels; ++level) {
    const Tensor rows = targets[1][level];
    const Tensor is_real = rows.select(2, 7);
    const Tensor matches = is_real.sum().clamp_min(1);
    const Tensor logits = ops::take_rows(raw.tensors[level], targets[0][level]).to(at::kFloat);
    const Tensor centres = 2 * logits.narrow(2, 0, 2).sigmoid() - 0.5;
    const Tensor half_sizes = 2 * logits.narrow(2, 2, 2).sigmoid().square() * rows.narrow(2, 4, 2);
    const Tensor boxes = at::cat({centres - half_sizes, centres + half_sizes}, 2);
    const BoxLossValues values = box_loss(boxes, rows.narrow(2, 0, 4), is_real > 0, 0);
    box = box + (values.loss * is_real).sum() / matches;

    // BCE(x, t) = softplus(x) − t·x.
    const Tensor objectness = raw.tensors[level].select(2, 4).to(at::kFloat);
    const Tensor wanted = values.quality.clamp_min(0) * rows.select(2, 8);
    obj = obj + (at::softplus(objectness).sum() - (wanted * logits.select(2, 4)).sum()) *
                    (objectness_weight(level, levels) / objectness.numel());
    if (classes == 1) continue;
    const Tensor class_logits = logits.narrow(2, 5, classes);
    const Tensor is_true_class = rows.narrow(2, 6, 1) == at::arange(classes, rows.options());
    cls = cls + ((at::softplus(class_logits) - class_logits * is_true_class).mean(2) * is_real).sum() / matches;
  }
  const kernels::CellGrid::Level& finest = grid().levels[0];
  const double share = reference_levels / levels;
  const double long_side = std::max(finest.width, finest.height) * finest.stride;
  return at::stack({options().box_gain.value_or(reference_box_gain * share) * box,
                    options().object_gain.value_or(share * std::pow(long_side / reference_side_px, 2)) * obj,
                    options().class_gain.value_or(reference_class_gain * share * classes / reference_classes) * cls});
}

}  // namespace floret::loss
