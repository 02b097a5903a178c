#include "loss/slot_readings.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/lines.hpp"
#include "ops/slot_kernel.hpp"

namespace floret::loss {
namespace {

using ops::elements;

/// `inputs` are the first six members of ReadSlots.
void launch_slots(const std::vector<Tensor>& inputs, const Tensor& rows, const Tensor& d_box, const Tensor& d_class) {
  ops::with_element_type(inputs[0], [&]<class T>(T) {
    ops::launch(
        rows.device(), rows.size(0), 4 * rows.size(1),
        ops::ReadSlots<T>{elements<T>(inputs[0]), elements<T>(inputs[1]), elements<std::int64_t>(inputs[2]),
                          elements<std::int64_t>(inputs[3]), elements<float>(inputs[4]), elements<float>(inputs[5]),
                          int(rows.size(1)), int(inputs[0].size(1)), int(inputs[0].size(2) / 4), int(inputs[1].size(2)),
                          elements<float>(rows), d_box.defined() ? elements<T>(d_box) : nullptr,
                          d_box.defined() ? elements<T>(d_class) : nullptr});
  });
}

struct FusedSlots : torch::autograd::Function<FusedSlots> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, at::TensorList inputs) {
    Tensor rows =
        at::zeros({inputs[4].size(0), inputs[4].size(1), ops::ReadSlots<float>::columns}, inputs[4].options());
    launch_slots(inputs.vec(), rows, {}, {});
    context->save_for_backward(inputs.vec());
    return rows;
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> inputs = context->get_saved_variables();
    std::vector<Tensor> gradients{at::zeros_like(inputs[0]), at::zeros_like(inputs[1])};
    launch_slots(inputs, incoming[0].contiguous(), gradients[0], gradients[1]);
    gradients.resize(inputs.size());
    return gradients;
  }
};

}  // namespace

SlotReadings read_slots(const nn::RawOutput& raw, const Assignment& assignment, const Tensor& class_ids,
                        const Tensor& true_distances) {
  if (ops::takes_kernels(raw.tensors[0])) {
    std::vector<Tensor> inputs{raw.tensors[0], raw.tensors[1],     assignment.cells,
                               class_ids,      assignment.weights, true_distances};
    for (Tensor& input : inputs) input = input.contiguous();
    const std::vector<Tensor> parts = FusedSlots::apply(at::TensorList(inputs)).split_with_sizes({4, 4, 1}, 2);
    return {parts[0], parts[1].mean(2), parts[2].squeeze(2)};
  }
  const Tensor box_logits = ops::take_rows(raw.tensors[0], assignment.cells).to(at::kFloat);
  const Tensor log_shares = box_logits.unflatten(-1, {4, -1}).log_softmax(-1);
  const std::int64_t bins = log_shares.size(-1);
  const Tensor apart = true_distances.clamp(0, bins - 1.01).unsqueeze(-1) - at::arange(bins, true_distances.options());
  const Tensor positives = assignment.cells * raw.tensors[1].size(2) + class_ids;
  return {nn::expected_sides(box_logits), -(log_shares * (1 - apart.abs()).clamp_min(0)).sum({-2, -1}) / 4,
          ops::take_rows(raw.tensors[1].to(at::kFloat).flatten(1).unsqueeze(2), positives).squeeze(2)};
}

}  // namespace floret::loss
