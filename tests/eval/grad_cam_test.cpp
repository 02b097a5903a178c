#include "eval/grad_cam.hpp"

#include <opencv2/core.hpp>

#include "dataset/dataset.hpp"
#include "image/image.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("Grad-CAM weights each channel by the finite difference of the target", "[gpu]") {
  const std::string name = GENERATE("wed", "cyolo");
  const floret::TemporaryFolder folder;
  nn::Weights weights = golden_weights(name);
  weights.input_size = {96, 64};
  weights.write(folder / "weights");
  const Tensor rgb = ops::to_nhwc(golden("input").at("images").slice(0, 0, 1) * 255).round().to(at::kByte).contiguous();
  const Tensor bgr = rgb.flip(3).contiguous();
  const eval::HeatMap found = eval::GradCam(folder / "weights", {.layers = {"4"}, .class_name = "1", .confidence = 0})
                                  .explain(cv::Mat(64, 96, CV_8UC3, bgr.data_ptr()));

  const at::NoGradGuard no_gradient;
  const auto network = weights.build();
  network->to(at::kDouble);
  Tensor map;
  const auto target = [&](int channel, double shift) {
    const std::vector<Tensor> maps =
        network->head_maps(ops::input_from_bytes(rgb, at::kDouble), [&](int layer, Tensor& result) {
          if (layer != 4) return;
          map = result.clone();
          result.select(1, channel).add_(shift);
        });
    const std::vector<Tensor> logits = network->head().assemble(maps).tensors;
    if (!network->head().layout().has_objectness) return logits[1].select(2, 1).sum();
    const Tensor rows = at::cat(logits, 1).sigmoid();
    return (rows.select(2, 4) * rows.select(2, 6)).logit().sum();
  };
  target(0, 0);
  Tensor sum = at::zeros_like(map[0][0]);
  for (int channel = 0; channel < map.size(1); ++channel) {
    const Tensor slope = target(channel, 1e-3) - target(channel, -1e-3);
    sum += slope * map[0][channel];
  }
  const Tensor expected = at::upsample_bilinear2d(sum.relu().unsqueeze(0).unsqueeze(0), {64, 96}, false)[0][0];
  REQUIRE(expected.max().item<double>() > 0);
  CHECK(error(at::from_blob(found.heat.data, {64, 96}), expected / expected.max()) < 0.01);

  CHECK_THROWS_WITH(eval::GradCam(folder / "weights", {.layers = {"99"}}), ContainsSubstring("no layer '99'"));
  CHECK_THROWS_WITH(eval::GradCam(folder / "weights", {.class_name = "rose"}), ContainsSubstring("no class 'rose'"));
}

TEST_CASE("a trained model's heat lies on its targets, in a picture that needs padding", "[gpu]") {
  const std::string method = GENERATE("grad-cam", "hires-cam");
  const eval::GradCam model(shared_file("data/weights/yolov8n-cherry.pt"), {.method = method});
  const std::vector<dataset::Sample> samples =
      dataset::read_dataset(shared_file("data/cherry"), {"val"}).splits.at("val");
  const dataset::Sample sample =
      std::ranges::max(samples, {}, [](const dataset::Sample& one) { return one.labels.size(); });
  const cv::Mat heat = model.explain(image::read_image(sample.image).rowRange(0, 490)).heat;
  cv::Mat labelled(640, 640, CV_8U, cv::Scalar(0));
  for (const auto& [box, class_id] : sample.labels)
    labelled(cv::Rect(cv::Point2f{box.x1, box.y1} * 640, cv::Point2f{box.x2, box.y2} * 640)) = 255;
  CAPTURE(method);
  CHECK(cv::mean(heat, labelled.rowRange(0, 490))[0] > 3 * cv::mean(heat, ~labelled.rowRange(0, 490))[0]);
}

}  // namespace floret::test
