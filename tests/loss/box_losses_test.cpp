#include <torch/csrc/autograd/autograd.h>

#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("box losses match the golden values and gradients") {
  FLORET_FOR_EACH_RUNTIME;
  const nn::TensorMap expected = golden("box_losses", runtime.device);
  const LossOptions options{.wiou_momentum = 0.3};
  loss::BoxLossContext context{options, at::ones(64, runtime.device), at::ones({}, runtime.device)};
  const auto check = [&](const std::string& name, const Tensor& boxes, const auto& loss_of) {
    const Tensor predicted = boxes.clone().requires_grad_();
    const Tensor values = loss_of(loss::BoxPairs(predicted, expected.at("target"), 1e-7));
    const Tensor gradient = torch::autograd::grad({values.sum()}, {predicted})[0];
    CAPTURE(name);
    CHECK(error(values, expected.at(name + ".loss")) <= 2e-5);
    CHECK(gradient.isfinite().all().item<bool>());
    for (int row = 0; row < 56; ++row)  // the rest lie on kinks
      CHECK(error(gradient[row], expected.at(name + ".grad")[row]) <= 2e-5);
  };
  const auto named = [&](const std::string& name) {
    return [&context, name](const loss::BoxPairs& pairs) { return loss::box_losses().at(name)(pairs, context).loss; };
  };

  CHECK(error(loss::BoxPairs(expected.at("pred"), expected.at("target"), 1e-7).iou, expected.at("iou")) <= 2e-5);
  for (const std::string name : {"ciou", "eiou", "siou"}) check(name, expected.at("pred"), named(name));
  check("wiou1", expected.at("pred"), loss::wiou1_loss);
  for (int call = 0; call < 5; ++call) {
    const std::string name = fmt::format("wiou3.{}", call);
    context.training = call < 4;
    check(name, expected.at(name + ".pred"), named("wiou3"));
    CHECK(error(context.running_mean, expected.at(name + ".mean")[0]) <= 2e-5);
  }
}

}  // namespace floret::test
