#include "loss/fused_box_loss.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/launch.hpp"

namespace floret::loss {
namespace {

struct FusedBoxLoss : torch::autograd::Function<FusedBoxLoss> {
  using Context = torch::autograd::AutogradContext;

  static std::vector<Tensor> forward(Context* context, const Tensor& predicted, const Tensor& target,
                                     const Tensor& counted, kernels::BoxLossKind kind, float added_height) {
    using ops::elements;
    const Tensor losses = predicted.new_empty(counted.sizes());
    const Tensor qualities = at::empty_like(losses);
    const Tensor slopes = at::empty_like(predicted);
    ops::launch(predicted.device(), counted.size(0), counted.size(1),
                kernels::BoxLossAndGradient{kind, added_height, elements<float>(predicted), elements<float>(target),
                                            elements<bool>(counted), elements<float>(losses),
                                            elements<float>(qualities), elements<float>(slopes)});
    context->save_for_backward({slopes});
    context->mark_non_differentiable({qualities});
    return {losses, qualities};
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    return {context->get_saved_variables()[0] * incoming[0].unsqueeze(-1), {}, {}, {}, {}};
  }
};

}  // namespace

BoxLossValues fused_box_loss(kernels::BoxLossKind kind, const Tensor& predicted, const Tensor& target,
                             const Tensor& counted, double added_height) {
  const std::vector<Tensor> results = FusedBoxLoss::apply(predicted.contiguous(), target.contiguous(),
                                                          counted.contiguous(), kind, static_cast<float>(added_height));
  return {results[0], results[1]};
}

}  // namespace floret::loss
