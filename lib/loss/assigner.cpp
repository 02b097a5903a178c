#include "loss/assigner.hpp"

#include "loss/box_losses.hpp"
#include "ops/launch.hpp"

namespace floret::loss {
namespace {

using kernels::claims_per_label;
using ops::elements;

/// Scores every label against every cell.
Assignment assign_densely(const Tensor& box_logits, const Tensor& class_logits, const Tensor& points,
                          const Tensor& labels) {
  const Tensor strides = points.narrow(1, 2, 1);
  const Tensor centres = points.narrow(1, 0, 2) * strides;
  const std::vector<Tensor> sides = (nn::expected_sides(box_logits) * strides).chunk(2, 2);
  const Tensor boxes = at::cat({centres - sides[0], centres + sides[1]}, 2);

  // From here on, [batch, labels, cells].
  const Tensor rows = labels.unsqueeze(2);
  const Tensor classes = rows.select(3, 8);
  const Tensor margin = at::minimum(centres - rows.narrow(3, 4, 2), rows.narrow(3, 6, 2) - centres).amin(3);
  const Tensor is_candidate = (margin > kernels::assigner_eps) & (classes >= 0);
  const Tensor fit =
      at::where(is_candidate, 1 - ciou_loss(BoxPairs(boxes.unsqueeze(1), rows.narrow(3, 0, 4), kernels::iou_eps)), 0)
          .clamp_min(0);
  const Tensor scores = class_logits.to(at::kFloat)
                            .sigmoid()
                            .transpose(1, 2)
                            .gather(1, classes.clamp_min(0).to(at::kLong).expand_as(fit));
  const Tensor alignment = scores.sqrt() * fit.pow(6);

  // From here on, [batch, slots].
  const std::int64_t claims = std::min<std::int64_t>(claims_per_label, fit.size(2));
  const auto [best, best_cells] = alignment.topk(claims, 2);
  const Tensor cells = best_cells.flatten(1);
  const Tensor is_claim = best.flatten(1) > 0;
  const Tensor slots = at::arange(cells.size(1), cells.options()).expand_as(cells);
  const auto over_cell = [&](const Tensor& values, const char* reduction) {
    return at::zeros({fit.size(0), fit.size(2)}, cells.options())
        .scatter_reduce(1, cells, values, reduction)
        .gather(1, cells);
  };
  const Tensor is_contested = over_cell(is_claim.to(at::kLong), "sum") > 1;
  const Tensor stands = is_claim & (over_cell(slots * is_claim, "amax") == slots);
  const Tensor owners = at::where(is_contested, fit.argmax(1).gather(1, cells), slots.div(claims, "floor"));

  const auto at_slots = [&](const Tensor& table) {
    return table.flatten(1).gather(1, owners * fit.size(2) + cells) * stands;
  };
  const auto best_of_owner = [&](const Tensor& values) {
    return at::zeros({fit.size(0), fit.size(1)}, fit.options())
        .scatter_reduce(1, owners, values, "amax")
        .gather(1, owners);
  };
  const Tensor slot_alignment = at_slots(alignment);
  return {cells, owners,
          slot_alignment * best_of_owner(at_slots(fit)) / (best_of_owner(slot_alignment) + kernels::assigner_eps)};
}

Assignment assign_plain(const nn::RawOutput& raw, const Tensor& labels, const Tensor& points) {
  // The temporaries take about 70 bytes a pair. A GPU takes more at once, since each chunk costs it 130 launches.
  const std::int64_t pairs_at_once = labels.is_cuda() ? 1 << 24 : 1 << 22;
  const std::int64_t images = std::max<std::int64_t>(1, pairs_at_once / (labels.size(1) * raw.grid.cell_count));
  std::vector<Tensor> cells;
  std::vector<Tensor> owners;
  std::vector<Tensor> weights;
  for (std::int64_t first = 0; first < labels.size(0); first += images) {
    const auto part = [&](const Tensor& tensor) { return tensor.slice(0, first, first + images); };
    const Assignment some = assign_densely(part(raw.tensors[0]), part(raw.tensors[1]), points, part(labels));
    cells.push_back(some.cells);
    owners.push_back(some.labels);
    weights.push_back(some.weights);
  }
  return {at::cat(cells), at::cat(owners), at::cat(weights)};
}

Assignment assign_tuned(const nn::RawOutput& raw, const Tensor& labels) {
  const Tensor box_logits = ops::kernel_input(raw.tensors[0]);
  const Tensor class_logits = ops::kernel_input(raw.tensors[1]);
  const at::Device device = labels.device();
  const std::int64_t batch = labels.size(0);
  const int count = labels.size(1);
  const int slot_count = count * claims_per_label;
  const Tensor claims = ops::room_for<int>(batch * slot_count, device);
  const Tensor outcomes = ops::room_for<kernels::ClaimOutcome>(batch * slot_count, device);
  const auto by_slot = [&](at::ScalarType type) {
    return at::empty({batch, slot_count}, labels.options().dtype(type));
  };
  Assignment assignment{by_slot(at::kLong), by_slot(at::kLong), by_slot(at::kFloat)};
  const kernels::AssignedSlots slots{elements<std::int64_t>(assignment.cells),
                                     elements<std::int64_t>(assignment.labels), elements<float>(assignment.weights)};
  const auto* rows = elements<const kernels::AssignLabel>(labels);

  ops::with_element_type(box_logits, [&]<class T>(T) {
    const kernels::Predictions<T> predictions = predictions_in<T>(box_logits, class_logits);
    const int shares = device.is_cuda() ? kernels::ClaimCells<T>::threads : 1;
    ops::launch_blocks(device, batch * count,
                       kernels::ClaimCells<T>{predictions, raw.grid, rows, count, shares, elements<int>(claims)});
    ops::launch(device, batch, slot_count,
                kernels::ResolveClaims<T>{predictions, raw.grid, rows, count, elements<int>(claims),
                                          elements<kernels::ClaimOutcome>(outcomes), slots});
  });
  ops::launch_blocks(device, batch * count,
                     kernels::WeighClaims{rows, elements<kernels::ClaimOutcome>(outcomes), count, slots});
  return assignment;
}

}  // namespace

Assignment assign_cells(const nn::RawOutput& raw, const Tensor& labels, const Tensor& points) {
  const at::NoGradGuard no_gradient;
  if (device::PathScope::current() == device::Path::plain) return assign_plain(raw, labels, points);
  return assign_tuned(raw, labels.contiguous());
}

}  // namespace floret::loss
