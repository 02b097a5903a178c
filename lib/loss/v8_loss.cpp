#include "loss/v8_loss.hpp"

#include "loss/slot_readings.hpp"
#include "ops/launch.hpp"

namespace floret::loss {
namespace {

// Upstream's gains.
constexpr double default_box_gain = 7.5;
constexpr double default_class_gain = 0.5;

}  // namespace

V8Loss::V8Loss(const ModelConfig& /*model*/, const LossOptions& options, const kernels::CellGrid& grid,
               at::Device device)
    : DetectionLoss(options, grid, device), points_(nn::cell_points(grid, device)) {}

std::vector<Tensor> V8Loss::targets(const BatchLabels& labels) const {
  const std::int64_t capacity = padded(std::ranges::max_element(labels, {}, &std::vector<Label>::size)->size());
  const Tensor table = at::empty({std::ssize(labels), capacity, sizeof(kernels::AssignLabel) / sizeof(float)});
  auto* rows = ops::elements<kernels::AssignLabel>(table);
  std::fill_n(rows, std::ssize(labels) * capacity, kernels::AssignLabel{.class_id = -1});

  const float cell = grid().levels[0].stride;
  const auto widen = [&](float& low, float& high) {
    const float centre = (low + high) / 2;
    if (options().widen_small && high - low < cell) {
      low = centre - cell;
      high = centre + cell;
    }
  };
  for (std::size_t image = 0; image < labels.size(); ++image) {
    kernels::AssignLabel* row = rows + image * capacity;
    for (const auto& [box, class_id] : labels[image]) {
      kernels::Corners corners{box.x1, box.y1, box.x2, box.y2};
      kernels::Corners reach = corners;
      widen(reach.x1, reach.x2);
      widen(reach.y1, reach.y2);
      *row++ = {corners, reach, static_cast<float>(class_id)};
    }
  }
  return {table};
}

Tensor V8Loss::terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const {
  const Assignment assignment = assign_cells(raw, targets[0], points_);
  const Tensor& weights = assignment.weights;
  const SlotReadings readings = read_slots(raw, assignment, targets[0], points_);
  const Tensor box =
      (box_loss(readings.boxes, readings.true_boxes, weights > 0, kernels::iou_eps).loss * weights).sum();
  const Tensor dfl = (readings.distribution * weights).sum();
  // BCE(x, t) = softplus(x) − t·x, so the dense targets, nearly all zero, are never built.
  const Tensor cls = at::softplus(raw.tensors[1].to(at::kFloat)).sum() - (readings.class_logits * weights).sum();

  return at::stack({options().box_gain.value_or(default_box_gain) * box,
                    options().class_gain.value_or(default_class_gain) * cls, options().dfl_gain * dfl}) /
         weights.sum().clamp_min(1);
}

}  // namespace floret::loss
