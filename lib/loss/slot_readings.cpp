#include "loss/slot_readings.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/slots.hpp"
#include "ops/visits.hpp"

namespace floret::loss {
namespace {

using ops::elements;

enum Input { box_input, class_input, label_input, point_input, cell_input, owner_input, weight_input };

template <class T>
kernels::Slots<T> slots_in(at::TensorList inputs) {
  return {predictions_in<T>(inputs[box_input], inputs[class_input]),
          elements<kernels::AssignLabel>(inputs[label_input]),
          elements<float>(inputs[point_input]),
          elements<std::int64_t>(inputs[cell_input]),
          elements<std::int64_t>(inputs[owner_input]),
          elements<float>(inputs[weight_input]),
          int(inputs[label_input].size(1)),
          int(inputs[weight_input].size(1))};
}

struct FusedSlots : torch::autograd::Function<FusedSlots> {
  using Context = torch::autograd::AutogradContext;

  static std::vector<Tensor> forward(Context* context, at::TensorList inputs) {
    const Tensor& weights = inputs[weight_input];
    const Tensor corners = weights.new_empty({weights.size(0), weights.size(1), 4});
    const Tensor true_corners = at::empty_like(corners);
    const Tensor cross_entropies = at::empty_like(corners);
    const Tensor class_logits = at::empty_like(weights);
    ops::with_element_type(inputs[box_input], [&]<class T>(T) {
      ops::launch(weights.device(), weights.size(0), 4 * weights.size(1),
                  kernels::ReadSlots<T>{slots_in<T>(inputs), elements<float>(corners), elements<float>(true_corners),
                                        elements<float>(cross_entropies), elements<float>(class_logits)});
    });
    context->save_for_backward(inputs.vec());
    context->mark_non_differentiable({true_corners});
    return {corners, cross_entropies, class_logits, true_corners};
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> inputs = context->get_saved_variables();
    const Tensor& weights = inputs[weight_input];
    const Tensor d_corners = incoming[0].contiguous();
    const Tensor d_cross_entropies = incoming[1].contiguous();
    const Tensor d_class_logits = incoming[2].contiguous();
    std::vector<Tensor> gradients{at::zeros_like(inputs[box_input]), at::zeros_like(inputs[class_input])};
    ops::with_element_type(inputs[box_input], [&]<class T>(T) {
      ops::launch(weights.device(), weights.size(0), 4 * weights.size(1),
                  kernels::SlotGradients<T>{slots_in<T>(inputs), elements<float>(d_corners),
                                            elements<float>(d_cross_entropies), elements<float>(d_class_logits),
                                            elements<T>(gradients[box_input]), elements<T>(gradients[class_input])});
    });
    gradients.resize(inputs.size());
    return gradients;
  }
};

SlotReadings read_plain(const nn::RawOutput& raw, const Assignment& assignment, const Tensor& all_labels,
                        const Tensor& all_points) {
  const Tensor& cells = assignment.cells;
  const Tensor labels = ops::take_rows(all_labels, assignment.labels);
  const Tensor points = ops::take_rows(all_points.unsqueeze(0), cells.view({1, -1})).view({cells.size(0), -1, 3});
  const Tensor centres = points.narrow(2, 0, 2);
  const Tensor true_boxes = labels.narrow(2, 0, 4) / points.narrow(2, 2, 1);
  const Tensor true_distances =
      at::cat({centres - true_boxes.narrow(2, 0, 2), true_boxes.narrow(2, 2, 2) - centres}, 2);

  const Tensor box_logits = ops::take_rows(raw.tensors[0], cells).to(at::kFloat);
  const Tensor log_shares = box_logits.unflatten(-1, {4, -1}).log_softmax(-1);
  const std::int64_t bins = log_shares.size(-1);
  const Tensor apart = true_distances.clamp(0, bins - kernels::last_bin_margin).unsqueeze(-1) -
                       at::arange(bins, true_distances.options());
  const Tensor positives = cells * raw.tensors[1].size(2) + labels.select(2, 8).clamp_min(0).to(at::kLong);
  const std::vector<Tensor> sides = nn::expected_sides(box_logits).chunk(2, 2);
  return {at::cat({centres - sides[0], centres + sides[1]}, 2), true_boxes,
          -(log_shares * (1 - apart.abs()).clamp_min(0)).sum({-2, -1}) / 4,
          ops::take_rows(raw.tensors[1].to(at::kFloat).flatten(1).unsqueeze(2), positives).squeeze(2)};
}

}  // namespace

SlotReadings read_slots(const nn::RawOutput& raw, const Assignment& assignment, const Tensor& labels,
                        const Tensor& points) {
  if (!ops::takes_kernels(raw.tensors[0])) return read_plain(raw, assignment, labels, points);
  std::vector<Tensor> inputs{raw.tensors[0],    raw.tensors[1],    labels, points, assignment.cells,
                             assignment.labels, assignment.weights};
  for (Tensor& input : inputs) input = input.contiguous();
  const std::vector<Tensor> results = FusedSlots::apply(at::TensorList(inputs));
  return {
      .boxes = results[0], .true_boxes = results[3], .distribution = results[1].mean(2), .class_logits = results[2]};
}

}  // namespace floret::loss
