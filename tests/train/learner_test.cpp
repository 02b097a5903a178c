#include "train/learner.hpp"

#include "support/tensors.hpp"
#include "train/anchors.hpp"
#include "train/muon.hpp"

namespace floret::test {

TEST_CASE("twelve iterations follow upstream's training loop", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const std::string family = GENERATE("v8", "v5");
  const double ramp = GENERATE(2000, 4);
  CAPTURE(family, ramp);
  const Json expected = golden_json("trajectory_" + family);
  const TrainOptions options{
      .epochs = 3, .batch = 2, .input_size = {96, 64}, .optimiser = {.weight_decay = 0.1, .average_ramp = ramp}};
  training::Learner learner(options, golden_weights(family).build(), 4, runtime);
  const nn::TensorMap input = golden("input");
  training::Batch batch = learner.loss().targets(labels_from(input.at("labels"), 2, options.input_size));
  batch.insert(batch.begin(), ops::to_nhwc(input.at("images") * 255).round().to(at::kByte).contiguous());
  batch = moved(batch, runtime.device);

  for (const Json& row : expected["iterations"]) {
    CAPTURE(learner.iteration());
    const training::StepRates rates = training::rates_at(options, 4, learner.iteration());
    CHECK_THAT(rates.lr, WithinRel(row["lr"].get<double>(), 1e-9));
    CHECK_THAT(rates.bias_lr, WithinRel(row["lr_bias"].get<double>(), 1e-9));
    CHECK_THAT(rates.momentum, WithinRel(row["momentum"].get<double>(), 1e-9));
    const Tensor norm = learner.learn(batch);
    const auto terms = learner.last_terms();
    for (int i = 0; i < 3; ++i) CHECK_THAT(terms.at(i).value, WithinRel(row["items"][i].get<double>(), 1e-4));
    CHECK_THAT(2 * (terms[0].value + terms[1].value + terms[2].value), WithinRel(row["total"].get<double>(), 1e-4));
    REQUIRE(norm.defined() == !row["grad_norm"].is_null());
    if (norm.defined()) CHECK_THAT(norm.item<double>(), WithinRel(row["grad_norm"].get<double>(), 2e-3));
  }
  const nn::TensorMap state = learner.save();
  for (const auto& [prefix, key] : {std::pair{"network.", "model"}, {"average.", ramp == 4 ? "ema_tau4" : "ema"}}) {
    for (const auto& [name, values] : expected["final"][key].items()) {
      CAPTURE(key, name);
      CHECK(error(state.at(prefix + name).flatten().slice(0, 0, 16), at::tensor(values.get<std::vector<double>>())) <=
            1e-4);
    }
  }
}

TEST_CASE("Muon moves each normalised convolution along its gradient's singular vectors, by about its rate", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const auto network = golden_weights("v8").build();
  const auto average = golden_weights("v8").build();
  training::Optimiser optimiser({.kind = "muon", .muon_gain = 2, .muon_decay = 0.5}, *network, *average, runtime);
  at::manual_seed(0);
  for (int step = 1; step <= 3; ++step) {  // a GPU records the first, and replays the others
    const nn::TensorMap before = nn::copied_to_cpu(network->state());
    nn::TensorMap gradients;
    Tensor loss = at::zeros({}, runtime.device);
    for (const auto& weight : network->named_parameters()) {
      gradients[weight.key()] = 1e-3 * at::randn(weight->sizes());
      loss = loss + (*weight * gradients[weight.key()].to(runtime.device)).sum();
    }
    optimiser.accumulate([&] { return loss; });
    optimiser.step({.lr = 0.1, .bias_lr = 0.1, .momentum = 0, .weight_decay = 0, .accumulate = 1}, step);
    const nn::TensorMap after = nn::copied_to_cpu(network->state());
    for (const auto& [name, gradient] : gradients) {
      CAPTURE(name);
      if (!name.ends_with(".conv.weight")) {
        CHECK(error(after.at(name), before.at(name) - 0.1 * gradient) < 1e-6);
        continue;
      }
      const auto [u, values, v] = at::linalg_svd(gradient.flatten(1), false);
      const Tensor update = (before.at(name) * (1 - 0.2 * 0.5) - after.at(name)).flatten(1) / 0.2;
      const Tensor core = u.t().mm(update).mm(v.t()) / std::sqrt(std::max(1.0, 1.0 * u.size(0) / v.size(1)));
      const Tensor moved = core.diag().masked_select(values > 0.003 * values.norm());  // five steps lift those
      CHECK((core - core.diag().diag()).abs().max().item<double>() < 1e-3);
      CHECK((moved.min().item<double>() > 0.65 && moved.max().item<double>() < 1.21));
    }
  }
  CHECK(training::orthogonalised(at::zeros({1, 3, 2}), at::kFloat).equal(at::zeros({1, 3, 2})));
}

TEST_CASE("a step whose gradient is not finite changes nothing, and in fp16 lowers the loss scale") {
  for (const auto type : {at::kFloat, at::kHalf}) {
    const auto network = golden_weights("v8").build();
    const auto average = golden_weights("v8").build();
    training::Optimiser optimiser({}, *network, *average, {at::kCPU, type});
    const Tensor weight = network->parameters()[0];
    const Tensor before = weight.detach().clone();
    const training::StepRates rates{.lr = 0.1, .bias_lr = 0.1, .momentum = 0.5, .weight_decay = 0, .accumulate = 1};
    optimiser.accumulate([&] { return weight.sum() * INFINITY; });
    optimiser.step(rates, 1);
    CHECK(weight.equal(before));
    CHECK(optimiser.skipped_steps() == (type == at::kFloat ? 1 : 0));
    CHECK(optimiser.state().at("loss_scale").item<double>() == (type == at::kFloat ? 1 : 32768));

    optimiser.accumulate([&] { return weight.sum() * 0.25; });
    optimiser.step(rates, 2);
    CHECK(error(weight, before - 0.1 * 1.5 * 0.25) < 1e-6);
    CHECK(optimiser.skipped_steps() == 0);
  }
}

TEST_CASE("the replayer does each call's work once, on that call's inputs", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const Tensor total = at::zeros({}, runtime.device);
  int host_calls = 0;
  device::Replayer replayer(runtime);
  std::vector<double> seen;
  double value = 0;
  for (const int size : {1, 1, 2, 1, 2, 3, 2}) {
    replayer.run_on({at::full({size}, ++value, runtime.device)}, [&](const std::vector<Tensor>& inputs) {
      ++host_calls;
      total.add_(inputs[0].sum());
    });
    seen.push_back(total.item<double>());
  }
  CHECK(seen == std::vector<double>{1, 3, 9, 13, 23, 41, 55});
  CHECK(host_calls == (runtime.graphs ? 2 * 3 : 7));  // each of three shapes is run, then recorded
}

TEST_CASE("anchors are kept when they fit and refitted when they do not") {
  const Anchors coco = nn::Network({.family = "v5", .width = 0.03}).head().default_anchors();
  CHECK((training::choose_anchors(Anchors(50, {24, 30}), coco, false) == coco));
  CHECK((training::choose_anchors(Anchors(50, {24, 30}), coco, true) != coco));

  Anchors thin;
  for (int i = 0; i < 90; ++i) thin.push_back({3.F + i % 3, 60.F + 4 * i});
  CHECK(training::anchor_recall(thin, coco) < 0.5);
  const Anchors fitted = training::choose_anchors(thin, coco, false);
  CHECK(fitted.size() == 9);
  CHECK(training::anchor_recall(thin, fitted) == 1);
  CHECK(std::ranges::is_sorted(fitted, {}, [](const auto& anchor) { return anchor[0] * anchor[1]; }));
}

}  // namespace floret::test
