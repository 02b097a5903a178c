#include <floret/settings.hpp>
#include <floret/train_options.hpp>

#include "eval/model_info.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

/// Takes names such as "yolov8s-p2" and "yolov8n+dysample+c2f-ema".
ModelConfig named_model(const std::string& name, int classes) {
  TrainOptions options;
  options.settings().apply(load_config("models", name.starts_with("yolov") ? name.substr(0, 7) : name), name);
  options.model.classes = classes;
  if (name.ends_with("-p2")) options.model.p2 = true;
  if (name.find("+dysample") != std::string::npos) options.model.upsample = "dysample";
  if (name.ends_with("+c2f-ema")) options.model.backbone_block = "c2f-ema";
  return options.model;
}

void check_decoded(const nn::Decoded& got, const Tensor& expected) {
  const bool has_objectness = got.objectness.defined();
  const Tensor rows = has_objectness ? expected : expected.transpose(1, 2);
  CHECK(error(got.boxes, rows.slice(2, 0, 4)) <= 5e-5);
  CHECK(error(has_objectness ? at::cat({got.objectness, got.classes}, 2) : got.classes, rows.slice(2, 4)) <= 5e-5);
}

std::pair<nn::RawOutput, nn::Decoded> run_on_golden_image(const nn::Weights& weights, at::Device device) {
  const at::NoGradGuard no_gradient;
  const auto network = weights.build();
  network->to(device);
  const nn::RawOutput raw = network->forward(golden("input", device).at("images").narrow(0, 0, 1));
  return {raw, network->head().decode(raw)};
}

}  // namespace

TEST_CASE("every scale has upstream's number of parameters") {
  const Json counts = golden_json("architectures")["parameters"];
  for (const auto& [name, by_classes] : counts.items()) {
    for (const auto& [classes, expected] : by_classes.items()) {
      CAPTURE(name, classes);
      const nn::Network network(named_model(name, std::stoi(classes)));
      // Upstream also counts the 16 constant weights of the v8 head's expectation.
      CHECK(network.parameter_count() + (network.config().family == "v5" ? 0 : 16) == expected.get<std::int64_t>());
    }
  }
}

TEST_CASE("tensors have upstream's names and shapes") {
  const auto shapes_of = [](const std::string& model) {
    Json shapes;
    for (const auto& [name, tensor] : nn::Network(named_model(model, 80)).state())
      if (name.find(".bn.") == std::string::npos || name.ends_with(".weight")) shapes[name] = tensor.sizes().vec();
    return shapes;
  };
  const Json expected = golden_json("architectures")["shapes"];
  const Json without = shapes_of("yolov8n-p2");
  CHECK(shapes_of("yolov8n") == expected["yolov8n"]);
  CHECK(shapes_of("yolov5m") == expected["yolov5m"]);
  Json extra = shapes_of("wed-yolo");
  for (const auto& entry : without.items()) extra.erase(entry.key());
  CHECK(extra == expected["wed-yolo-extra"]);
}

TEST_CASE("GFLOPs are the published ones") {
  CHECK_THAT(eval::describe_model(named_model("yolov8n", 80), {640, 640}).gflops, WithinAbs(8.7, 0.05));
  CHECK_THAT(eval::describe_model(named_model("yolov5n", 80), {640, 640}).gflops, WithinAbs(4.5, 0.05));
}

TEST_CASE("whole networks match the golden outputs", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  nn::TensorMap outputs = golden("v8_outputs");
  outputs.merge(golden("v5_outputs"));
  for (const std::string name : {"v8", "v8_linear_sppf", "v8p2", "wed", "v5", "cyolo"}) {
    CAPTURE(name);
    nn::Weights weights = golden_weights(name == "v8_linear_sppf" ? "v8" : name);
    weights.model.sppf_silu = name != "v8_linear_sppf";
    const auto [raw, decoded] = run_on_golden_image(weights, runtime.device);
    check_decoded(decoded, outputs.at(name + ".decoded"));
    for (const auto& [key, expected] : below(outputs, name + ".raw_"))
      CHECK(error(raw.tensors[key == "cls"], expected.transpose(1, 2)) <= 5e-5);
    for (const auto& [level, expected] : below(outputs, name + ".raw."))
      CHECK(error(raw.tensors[std::stoi(level)], expected.permute({0, 2, 3, 1, 4}).flatten(1, 3)) <= 5e-5);
  }
}

TEST_CASE("upstream checkpoints load to the golden values", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  for (const std::string family : {"v8", "v5"}) {
    const nn::Weights weights = nn::Weights::read(
        source_file(family == "v8" ? "tests/golden/tiny_v8_last.pt" : "tests/golden/tiny_v5_best.pt"));
    const nn::TensorMap expected = golden("tiny_" + family + "_expected");
    CHECK(weights.names == std::vector<std::string>{"bud", "bloom", "wilted"});
    CHECK(weights.model.sppf_silu == (family == "v5"));
    CHECK(weights.tensors.at("model.0.conv.weight").equal(expected.at("first_conv")));
    std::vector<Tensor> sums;
    for (const auto& [name, tensor] : weights.tensors)
      if (tensor.is_floating_point())
        sums.push_back(at::stack({tensor.sum(at::kDouble), tensor.abs().sum(at::kDouble)}));
    const Tensor difference = at::stack(sums, 1) - at::stack({expected.at("sums"), expected.at("abs_sums")});
    CHECK((difference.abs() <= 1e-6 * expected.at("abs_sums")).all().item<bool>());
    check_decoded(run_on_golden_image(weights, runtime.device).second, expected.at("decoded"));
  }
}

TEST_CASE("the switches combine freely, and shared layers start from the same weights") {
  for (const std::string family : {"v8", "v5"}) {
    const ModelConfig plain{.family = family, .width = 0.0625, .classes = 2, .ema_groups = 2};
    const nn::Network base(plain, 7);
    for (unsigned switches = 0; switches < 16; ++switches) {
      CAPTURE(family, switches);
      ModelConfig config = plain;
      config.p2 = switches & 1U;
      if (switches & 2U) config.upsample = "dysample";
      if (switches & 4U) config.attention = "cbam";
      if (switches & 8U) config.backbone_block = family == "v8" ? "c2f-ema" : "c3-ema";
      nn::Network network(config, 7);
      Tensor total = at::zeros({});
      for (const Tensor& output : network.forward(at::rand({2, 3, 64, 32})).tensors)
        total = total + output.square().mean();
      total.backward();
      CHECK(std::ranges::all_of(network.parameters(),
                                [](const Tensor& p) { return p.grad().isfinite().all().item<bool>(); }));

      const nn::TensorMap before = nn::copied_to_cpu(network.state());
      CHECK(nn::transfer(base, network) > 0.5);
      for (const auto& [name, tensor] : network.state())
        if (name.ends_with("conv.weight") && !(config.p2 && family == "v8" && name.starts_with("model.28.")))
          CHECK(tensor.equal(before.at(name)));
    }
    CHECK_FALSE(nn::Network(plain, 8).parameters()[0].equal(base.parameters()[0]));
  }
}

TEST_CASE("weights follow a layer's role into a model with a P2 head") {
  const nn::Network source(named_model("yolov8n", 80), 1);
  nn::Network target(named_model("wed-yolo", 80), 2);
  CHECK(nn::transfer(source, target) > 0.92);
  const nn::TensorMap from = source.state();
  const nn::TensorMap to = target.state();
  CHECK(to.at("model.27.cv1.conv.weight").equal(from.at("model.21.cv1.conv.weight")));
  CHECK(to.at("model.28.cv2.1.0.conv.weight").equal(from.at("model.22.cv2.0.0.conv.weight")));
  CHECK_FALSE(to.at("model.28.cv2.0.1.conv.weight").equal(from.at("model.22.cv2.0.1.conv.weight")));
}

TEST_CASE("a faulty model is refused with the cause") {
  const auto with_layers = [](const char* text) {
    return nn::Network({.layers = Json::parse(text)}).parameter_count();
  };
  CHECK_THROWS_WITH(with_layers(R"([{"role": "a", "type": "conv", "chanels": 8}])"), ContainsSubstring("'channels'"));
  CHECK_THROWS_WITH(with_layers(R"([{"role": "h", "type": "head", "from": ["a"]}])"), ContainsSubstring("role 'a'"));
  CHECK_THROWS_WITH(with_layers(R"([{"role": "a", "type": "conv", "channels": 8}])"), ContainsSubstring("head"));
  CHECK_THROWS_WITH(nn::Network({.backbone_block = "c2f-ema", .ema_groups = 32}),
                    ContainsSubstring("must divide the 16"));
  CHECK_THROWS_WITH(nn::Network({.family = "v5", .anchors = {{1, 1}, {2, 2}, {3, 3}}}), ContainsSubstring("needs 9"));
}

}  // namespace floret::test
