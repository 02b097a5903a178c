#include "eval/engine.hpp"

#include <floret/extend.hpp>

#include "check/scenes.hpp"
#include "dataset/dataset.hpp"
#include "eval/plan_executor.hpp"
#include "export/onnx/writer.hpp"
#include "image/image.hpp"
#include "metrics/scores.hpp"
#include "plan/passes.hpp"
#include "runtime/planned_weights.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

/// Stand-ins for a user's modules, written in plain ATen.
struct MeanGate : nn::Block {
  explicit MeanGate(const nn::BlockSpec& spec)
      : weight(register_parameter("weight", at::randn({spec.inputs, spec.inputs}))) {}
  Tensor forward(const Tensor& x) override {
    return x * at::linear(x.mean({2, 3}), weight).sigmoid().view({x.size(0), -1, 1, 1});
  }
  Tensor weight;
};

struct Bilinear : nn::Block {
  explicit Bilinear(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return at::upsample_bilinear2d(x, {2 * x.size(2), 2 * x.size(3)}, false); }
};

struct Truncating : nn::Block {
  explicit Truncating(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return x.to(at::kLong).to(at::kFloat); }
};

struct RowRamp : nn::Block {
  explicit RowRamp(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return x + at::arange(x.size(3), x.options()); }
};

/// Random, with the statistics of its input, so that every layer matters to the output.
std::shared_ptr<nn::Network> lively_network(const ModelConfig& config, const cv::Mat& image) {
  const at::NoGradGuard no_gradient;
  auto network = std::make_shared<nn::Network>(config);
  at::manual_seed(0);
  for (const auto& [name, tensor] : network->state()) {
    if (name.ends_with("offset.weight")) tensor.normal_(0, 1);
    if (name.ends_with("gn.bias") || name.ends_with("bn.bias")) tensor.normal_(0, 0.3);
    if (name.ends_with("bn.weight")) tensor.uniform_(0.3, 0.6);
  }
  const Tensor input =
      ops::input_from_bytes(at::from_blob(image.data, {1, image.rows, image.cols, 3}, at::kByte), at::kFloat);
  for (int pass = 0; pass < 60; ++pass) network->forward(input);
  network->eval();
  return network;
}

/// The largest distance from an expected detection to the nearest one found, in pixels and in relative score.
std::pair<double, double> mismatch(const std::vector<Detection>& got, const std::vector<Detection>& expected) {
  std::pair<double, double> worst;
  for (const Detection& a : expected) {
    const auto distance = [&](const Detection& b) {
      return std::max({std::abs(a.box.x1 - b.box.x1), std::abs(a.box.y1 - b.box.y1), std::abs(a.box.x2 - b.box.x2),
                       std::abs(a.box.y2 - b.box.y2), std::abs(std::log(b.score / a.score))});
    };
    const Detection& nearest = *std::ranges::min_element(got, {}, distance);
    worst = {std::max<double>(worst.first, distance(nearest)),
             std::max<double>(worst.second, std::abs(nearest.score / a.score - 1))};
  }
  return worst;
}

}  // namespace

TEST_CASE("each back end gives the plain path's boxes, for both families and every module", "[gpu]") {
  register_attention<MeanGate>("mean-gate");
  register_upsampler<Bilinear>("bilinear");
  const std::string family = GENERATE("v8", "v5");
  const std::string modules = GENERATE("none", "shipped", "registered");
  CAPTURE(family, modules);
  ModelConfig config{.family = family, .width = 0.125, .classes = 3, .p2 = modules == "shipped", .ema_groups = 4};
  if (modules == "shipped") {
    config.backbone_block = "c2f-ema";
    config.upsample = "dysample";
    config.attention = "cbam";
  }
  if (modules == "registered") {
    config.backbone_block = "c3-ema";
    config.upsample = "bilinear";
    config.attention = "mean-gate";
  }
  std::vector<eval::FittedImage> images;
  for (const int seed : {0, 1})
    images.push_back({check::blotches({128, 96}, seed), image::fit_letterbox({128, 96}, {128, 128}, true)});
  const auto network = lively_network(config, images[0].image);

  // Every cell, then the few above the gap after the twentieth score, which leaves most boxes uncomputed.
  eval::Engine plain(*network, {at::kCPU, at::kFloat, device::Path::plain});
  const auto all = plain.predict(images, {.confidence = 0, .iou = 1}, false);
  const double gate = (all[1][19].score + all[1][20].score) / 2;
  const auto few = plain.predict(images, {.confidence = gate, .iou = 1}, false);
  for (const device::Runtime& runtime : runtimes()) {
    INFO(runtime.describe());
    network->to(runtime.device);
    eval::Engine engine(*network, runtime, {}, true);
    for (const bool sparse : {true, false, true}) {
      const auto got = engine.predict(images, {.confidence = sparse ? gate : 0, .iou = 1}, false);
      const auto& expected = (sparse ? few : all)[1];
      REQUIRE(got[1].size() == expected.size());
      const auto [pixels, score] = mismatch(got[1], expected);
      CHECK(pixels < 5e-3);
      CHECK(score < 1e-4);
    }
  }
}

TEST_CASE("the plan has one node for each convolution, with normalisation and residuals folded in") {
  nn::Network network({.classes = 2});
  network.eval();
  ops::RecordedPlan plan = eval::trace_network(network, {64, 64}, at::kCPU);
  std::map<plan::Op, int> counts;
  for (const plan::Node& node : plan.nodes) ++counts[node.op];
  CHECK(counts[plan::Op::conv] == 63);
  CHECK(counts[plan::Op::affine] + counts[plan::Op::add] + counts[plan::Op::module] == 0);
  CHECK(plan::detach_branch(plan, 0).size() == 3);
  CHECK(plan.values[plan.outputs[0]].name == "model.15.cv2.conv");
}

TEST_CASE("bf16 and int8 keep a trained model's AP") {
  const floret::TemporaryFolder folder;
  const fs::path data = shared_file("data/cherry");
  const fs::path weights = shared_file("data/weights/yolov8n-cherry.pt");
  const Score fastest = validate({data, weights}).scores.all;
  CHECK_THAT(fastest.ap50, WithinAbs(0.7090, 0.003));
  CHECK_THAT(fastest.ap50_95, WithinAbs(0.2788, 0.003));

  const Int8Summary summary = export_int8(weights, data, folder / "int8", {.calibration_images = 16});
  CHECK(summary.int8.all.ap50 > summary.floating.all.ap50 - 0.01);
  CHECK_THAT(Detector(folder / "int8", {.device = "cpu"}).runtime(), ContainsSubstring("int8"));
  CHECK_THAT(Detector(folder / "int8", {.precision = "fp32"}).runtime(), !ContainsSubstring("int8"));
}

TEST_CASE("a weights file names a program's module that its plan cannot hold, and holds one that it can") {
  register_attention<MeanGate>("mean-gate");
  register_attention("extra-conv",
                     [](const nn::BlockSpec& spec) { return std::make_shared<nn::Conv>(spec.inputs, spec.inputs, 3); });
  const auto parse = [](const std::string& attention) {
    nn::Network network({.width = 0.0625, .classes = 1, .attention = attention});
    return runtime::PlannedWeights::parse(
        nn::Weights{network.config(), {"bud"}, {64, 64}, 0.25, network.state()}.serialised(network), "");
  };
  CHECK_THROWS_WITH(parse("mean-gate"), ContainsSubstring("mean-gate"));
  CHECK(parse("extra-conv").model.plan.nodes.size() > parse("none").model.plan.nodes.size());
}

TEST_CASE("a half-precision export loads under upstream's names, and overwrites nothing") {
  const floret::TemporaryFolder folder;
  golden_weights("v5").write(folder / "full");
  export_safetensors(folder / "full", folder / "half", {.half = true});
  const nn::TensorMap upstream = golden("v5_weights");
  for (const auto& [name, tensor] : nn::Weights::read(folder / "half").build()->state())
    CHECK(error(tensor, upstream.at(name)) <= 0x1p-11);
  CHECK(nn::TensorFile::read(folder / "half").tensors.at("model.0.conv.weight").scalar_type() == at::kHalf);
  CHECK_THROWS_WITH(export_safetensors(folder / "half", folder / "full", {}), ContainsSubstring("exists"));
}

TEST_CASE("an ONNX export keeps a change of type, and refuses a size that it cannot leave open") {
  if (!exporting::onnx::is_built) return;
  register_attention<Truncating>("truncating");
  register_attention<RowRamp>("row-ramp");
  const floret::TemporaryFolder folder;
  const auto exported = [&](const std::string& attention, const ExportOptions& options) {
    const nn::Network network({.width = 0.0625, .classes = 1, .attention = attention});
    nn::Weights{network.config(), {"bud"}, {64, 64}, 0.25, network.state()}.write(folder / "w");
    fs::remove(folder / "w.onnx");
    export_onnx(folder / "w", folder / "w.onnx", options);
    return read_file(folder / "w.onnx");
  };
  CHECK(exported("truncating", {}).find("Cast_") != std::string::npos);
  CHECK(exported("none", {}).find("Cast_") == std::string::npos);
  CHECK_NOTHROW(exported("row-ramp", {.batch = std::nullopt}));
  CHECK_THROWS_WITH(exported("row-ramp", {.free_size = true}), ContainsSubstring("export.batch=auto"));
}

TEST_CASE("tiles find in a large picture what the detector finds in its parts") {
  const fs::path weights = shared_file("data/weights/yolov8n-cherry.pt");
  const std::vector<dataset::Sample> samples =
      dataset::read_dataset(shared_file("data/cherry"), {"val"}).splits.at("val");
  ImageResult result;
  cv::Mat picture(3 * 640, 4 * 640, CV_8UC3);
  for (int i = 0; i < 12; ++i) {
    const dataset::Sample& sample = samples[16 * i];
    const cv::Point corner{640 * (i % 4), 640 * (i / 4)};
    image::read_image(sample.image).copyTo(picture({corner, cv::Size{640, 640}}));
    for (const auto& [box, class_id] : sample.labels)
      result.truth.push_back({shifted(scaled(box, 640, 640), corner.x, corner.y), 0});
  }
  const auto ap50 = [&](std::optional<int> tile, double overlap) {
    // A class is the date of a photograph, which a collage blurs, so only the boxes are scored.
    result.detections = Detector(weights, {.confidence = 0.01, .agnostic = true, .tile = tile, .tile_overlap = overlap})
                            .detect(picture);
    for (Detection& detection : result.detections) detection.class_id = 0;
    return metrics::score_detections({result}, 1, ApMethod::coco).all.ap50;
  };
  const double by_parts = ap50(640, 0);
  CHECK(by_parts > 0.5);
  CHECK(ap50(640, 0.2) > by_parts - 0.03);
  CHECK(ap50({}, 0) < by_parts / 2);
}

}  // namespace floret::test
