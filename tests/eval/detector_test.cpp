#include <floret/detector.hpp>

#include <floret/validate.hpp>

#include <opencv2/imgproc.hpp>

#include "core/json.hpp"
#include "core/parallel.hpp"
#include "image/image.hpp"
#include "runtime/nms.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

Tensor as_rows(const std::vector<Detection>& detections) {
  std::vector<float> values;
  for (const auto& [box, score, class_id] : detections)
    values.insert(values.end(), {box.x1, box.y1, box.x2, box.y2, score, static_cast<float>(class_id)});
  return at::tensor(values).view({std::ssize(detections), 6});
}

void check_suppression(const Tensor& boxes, const Tensor& scores, const runtime::NmsOptions& options,
                       const Tensor& expected) {
  const Tensor packed_boxes = boxes.contiguous();
  const Tensor packed_scores = scores.contiguous();
  const Tensor got =
      as_rows(runtime::suppress({packed_boxes.data_ptr<float>(), packed_scores.data_ptr<float>(), 80, 3}, options));
  REQUIRE(got.sizes() == expected.sizes());
  CHECK(error(got.slice(1, 0, 4), expected.slice(1, 0, 4)) <= 1e-6);
  CHECK(error(got.slice(1, 4), expected.slice(1, 4)) <= 1e-6);
}

}  // namespace

TEST_CASE("suppression matches the golden results") {
  const nn::TensorMap v8 = golden("nms_v8");
  const nn::TensorMap v5 = golden("nms_v5");
  const std::map<std::string, runtime::NmsOptions> cases{{"predict", {}},
                                                         {"val", {.confidence = 0.001, .every_class = true}},
                                                         {"agnostic", {.iou = 0.45, .agnostic = true}},
                                                         {"top5", {.max_detections = 5}},
                                                         {"none", {.confidence = 1}}};
  Tensor rows = v8.at("pred")[0].t();
  for (const auto& [name, options] : cases)
    check_suppression(rows.slice(1, 0, 4), rows.slice(1, 4), options, v8.at(name));
  rows = v5.at("pred")[0];
  const Tensor scores = rows.slice(1, 5) * rows.slice(1, 4, 5);
  check_suppression(rows.slice(1, 0, 4), scores, {.iou = 0.45}, v5.at("predict"));
  check_suppression(rows.slice(1, 0, 4), scores, {.confidence = 0.001, .iou = 0.6, .every_class = true}, v5.at("val"));
}

TEST_CASE("a released YOLOv5n finds what YOLOv5 finds in COCO images") {
  const Detector detector(shared_file("data/weights/yolov5n-coco.pt"), {.precision = "fp32"});
  const Json expected = read_json(shared_file("data/coco/yolov5n_detections.json"));
  CHECK(detector.names().at(0) == "person");
  for (const auto& [name, rows] : expected.items()) {
    CAPTURE(name);
    const Tensor got = as_rows(detector.detect(image::read_image(shared_file("data/coco/" + name))));
    REQUIRE(std::cmp_equal(got.size(0), rows.size()));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Tensor difference = (got[i] - at::tensor(rows[i].get<std::vector<float>>())).abs();
      CHECK(difference.slice(0, 0, 4).max().item<double>() <= 1);
      CHECK(difference.slice(0, 4).max().item<double>() <= 0.01);
    }
  }
}

TEST_CASE("a YOLOv8n trained by Ultralytics scores on cherry as pycocotools scores it") {
  const Scores scores = validate({.data = shared_file("data/cherry"),
                                  .weights = shared_file("data/weights/yolov8n-cherry.pt"),
                                  .runtime = {.precision = "fp32"}})
                            .scores;
  CHECK_THAT(scores.all.ap50, WithinAbs(0.7090, 0.001));
  CHECK_THAT(scores.all.ap50_95, WithinAbs(0.2788, 0.001));
}

TEST_CASE("the ultralytics method gives the figures of Ultralytics 8.4.190's own validation") {
  const Score all = validate({.data = shared_file("data/cherry"),
                              .weights = shared_file("data/weights/yolov8n-cherry.pt"),
                              .options = {.ap = "ultralytics"},
                              .runtime = {.precision = "fp32"}})
                        .scores.all;
  CHECK_THAT(all.ap50, WithinAbs(0.7111, 0.001));
  CHECK_THAT(all.ap50_95, WithinAbs(0.2704, 0.001));
  CHECK_THAT(all.precision, WithinAbs(0.7769, 0.002));
  CHECK_THAT(all.recall, WithinAbs(0.6673, 0.002));
}

TEST_CASE("a detector takes grey, BGRA and views, from several threads, and refuses the rest", "[gpu]") {
  const floret::TemporaryFolder folder;
  golden_weights("wed").write(folder / "w");
  const Detector detector(folder / "w", {.confidence = 0, .max_detections = 20, .input_size = cv::Size{96, 64}});
  cv::Mat grey(100, 200, CV_8UC1);
  cv::Mat bgr;
  cv::Mat bgra;
  cv::RNG(1).fill(grey, cv::RNG::UNIFORM, 0, 256);
  cv::cvtColor(grey, bgr, cv::COLOR_GRAY2BGR);
  cv::cvtColor(grey, bgra, cv::COLOR_GRAY2BGRA);
  const cv::Rect window{10, 20, 96, 50};
  const std::vector<Detection> expected = detector.detect(bgr(window).clone());
  CHECK_FALSE(expected.empty());
  const std::array images{grey(window), bgr(window), bgra(window)};
  std::array<std::vector<Detection>, 3> results;
  parallel_for(3, [&](std::size_t i) { results[i] = detector.detect(images[i]); }, 3);
  for (const auto& result : results) CHECK((result == expected));

  CHECK_THROWS_WITH(detector.detect(cv::Mat()), ContainsSubstring("empty"));
  CHECK_THROWS_WITH(detector.detect(cv::Mat(8, 8, CV_32FC3)), ContainsSubstring("CV_32FC3"));
  CHECK_THROWS_WITH(Detector(folder / "w", {.confidence = 25}), ContainsSubstring("from 0 to 1"));
}

}  // namespace floret::test
