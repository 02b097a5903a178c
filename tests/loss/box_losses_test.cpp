#include <torch/csrc/autograd/autograd.h>

#include "loss/fused_box_loss.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("box losses match the golden values and gradients", "[gpu]") {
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

TEST_CASE("the box losses' kernel matches the golden values and gradients, and the plain form on kinks", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  using Kind = kernels::BoxLossKind;
  const auto [name, kind] = GENERATE(table<std::string, Kind>(
      {{"ciou", Kind::ciou}, {"eiou", Kind::eiou}, {"siou", Kind::siou}, {"wiou1", Kind::wiou1}}));
  CAPTURE(name);
  const nn::TensorMap expected = golden("box_losses", runtime.device);
  const Tensor predicted = expected.at("pred").unsqueeze(0).clone().requires_grad_();
  const Tensor target = expected.at("target").unsqueeze(0);
  const Tensor all = at::ones({1, 64}, target.options().dtype(at::kBool));
  const auto gradient_of = [&](const Tensor& losses) {
    return torch::autograd::grad({losses.sum()}, {predicted})[0][0];
  };

  const Tensor losses = loss::fused_box_loss(kind, predicted, target, all, 1e-7).loss;
  const Tensor gradient = gradient_of(losses);
  CHECK(error(losses[0], expected.at(name + ".loss")) <= 2e-5);
  for (int row = 0; row < 56; ++row) CHECK(error(gradient[row], expected.at(name + ".grad")[row]) <= 2e-5);

  const loss::BoxPairs pairs(predicted, target, 1e-7);
  const LossOptions options;
  const Tensor plain =
      kind == Kind::wiou1 ? loss::wiou1_loss(pairs) : loss::box_losses().at(name)(pairs, {options}).loss;
  CHECK(error(gradient.slice(0, 56), gradient_of(plain).slice(0, 56)) <= 2e-5);

  const Tensor uncounted = loss::fused_box_loss(kind, predicted, target * NAN, ~all, 1e-7).loss;
  CHECK(uncounted.eq(0).all().item<bool>());
  CHECK(gradient_of(uncounted).eq(0).all().item<bool>());
}

}  // namespace floret::test
