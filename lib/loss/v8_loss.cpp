#include "loss/v8_loss.hpp"

#include "loss/assigner.hpp"
#include "ops/launch.hpp"

namespace floret::loss {
namespace {

/// Cross-entropy against the two bins round each true distance, averaged over the four sides.
Tensor distribution_loss(const Tensor& box_logits, const Tensor& distances) {
  const Tensor log_shares = box_logits.unflatten(-1, {4, -1}).log_softmax(-1);
  const std::int64_t bins = log_shares.size(-1);
  const Tensor apart = distances.clamp(0, bins - 1.01).unsqueeze(-1) - at::arange(bins, distances.options());
  return -(log_shares * (1 - apart.abs()).clamp_min(0)).sum({-2, -1}) / 4;
}

}  // namespace

V8Loss::V8Loss(const LossOptions& options, const ops::CellGrid& grid, at::Device device)
    : DetectionLoss(options, grid, device), points_(nn::cell_points(grid, device)) {}

std::vector<Tensor> V8Loss::targets(const BatchLabels& labels) const {
  const std::int64_t capacity = padded(std::ranges::max_element(labels, {}, &std::vector<Label>::size)->size());
  const Tensor table = at::empty({std::ssize(labels), capacity, sizeof(ops::AssignLabel) / sizeof(float)});
  auto* rows = ops::elements<ops::AssignLabel>(table);
  std::fill_n(rows, std::ssize(labels) * capacity, ops::AssignLabel{.class_id = -1});

  const float cell = grid().levels[0].stride;
  const auto widen = [&](float& low, float& high) {
    const float centre = (low + high) / 2;
    if (options().widen_small && high - low < cell) low = centre - cell, high = centre + cell;
  };
  for (std::size_t image = 0; image < labels.size(); ++image) {
    ops::AssignLabel* row = rows + image * capacity;
    for (const auto& [box, class_id] : labels[image]) {
      ops::Corners corners{box.x1, box.y1, box.x2, box.y2}, reach = corners;
      widen(reach.x1, reach.x2);
      widen(reach.y1, reach.y2);
      *row++ = {corners, reach, static_cast<float>(class_id)};
    }
  }
  return {table};
}

Tensor V8Loss::terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const {
  const auto [cells, owners, weights] = assign_cells(raw, targets[0]);
  const Tensor labels = ops::take_rows(targets[0], owners);
  const Tensor points = ops::take_rows(points_.unsqueeze(0), cells.view({1, -1})).view({cells.size(0), -1, 3});
  const Tensor centres = points.narrow(2, 0, 2), true_boxes = labels.narrow(2, 0, 4) / points.narrow(2, 2, 1);

  const Tensor box_logits = ops::take_rows(raw.tensors[0], cells).to(at::kFloat);
  const std::vector<Tensor> sides = nn::expected_sides(box_logits).chunk(2, 2);
  const Tensor boxes = at::cat({centres - sides[0], centres + sides[1]}, 2);
  const Tensor box = (box_loss(boxes, true_boxes, weights > 0, 1e-7).loss * weights).sum();
  const Tensor distances = at::cat({centres - true_boxes.narrow(2, 0, 2), true_boxes.narrow(2, 2, 2) - centres}, 2);
  const Tensor dfl = (distribution_loss(box_logits, distances) * weights).sum();

  // BCE(x, t) = softplus(x) − t·x, so the dense targets, nearly all zero, are never built.
  const Tensor class_logits = raw.tensors[1].to(at::kFloat);
  const Tensor positives = cells * class_logits.size(2) + labels.select(2, 8).clamp_min(0).to(at::kLong);
  const Tensor positive_logits = ops::take_rows(class_logits.flatten(1).unsqueeze(2), positives).squeeze(2);
  const Tensor cls = at::softplus(class_logits).sum() - (positive_logits * weights).sum();

  return at::stack({options().box_gain.value_or(7.5) * box, options().class_gain.value_or(0.5) * cls,
                    options().dfl_gain * dfl}) /
         weights.sum().clamp_min(1);
}

}  // namespace floret::loss
