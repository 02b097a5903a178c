#include <floret/detector.hpp>

#include <opencv2/imgproc.hpp>

#include "core/error.hpp"
#include "infer/detector_settings.hpp"
#include "infer/predict.hpp"
#include "nn/weights.hpp"

namespace floret {
namespace {

cv::Mat as_bgr(const cv::Mat& image) {
  if (image.empty()) reject("the image is empty");
  if (image.dims != 2 || (image.type() != CV_8UC3 && image.type() != CV_8UC4 && image.type() != CV_8UC1))
    reject("the image is {}; it must be 8-bit BGR, BGRA or grey", cv::typeToString(image.type()));
  if (image.channels() == 3) return image;
  cv::Mat bgr;
  cv::cvtColor(image, bgr, image.channels() == 1 ? cv::COLOR_GRAY2BGR : cv::COLOR_BGRA2BGR);
  return bgr;
}

}  // namespace

SettingTable settings_of(DetectorOptions& options) {
  SettingTable table;
  declare_runtime(table, options.device, options.precision, options.path, options.threads);
  table.add("predict.confidence", options.confidence, {0, 1}, "report scores above this; auto is the weights' own");
  table.add("predict.iou", options.iou, {0, 1}, "overlap that suppresses a box; auto is 0.7 for v8 and 0.45 for v5");
  table.add("predict.max_detections", options.max_detections, {1}, "most boxes an image; auto is no cap");
  table.add("predict.agnostic", options.agnostic, "classes suppress each other");
  declare_input_size(table, "predict.imgsz", options.input_size);
  return table;
}

struct Detector::Model {
  Runtime runtime;
  std::shared_ptr<nn::Network> network;
  std::vector<std::string> names;
  cv::Size input_size;
  NmsOptions nms;
};

Detector::Detector(const std::filesystem::path& weights, const DetectorOptions& options) {
  DetectorOptions checked = options;
  settings_of(checked).check();

  const Runtime runtime =
      choose_runtime({options.device, options.precision, options.path, options.threads}, Use::inference);
  const nn::Weights trained = nn::Weights::read(weights);
  NmsOptions nms{.confidence = options.confidence.value_or(trained.confidence),
                 .iou = options.iou.value_or(trained.model.is_v5() ? 0.45 : 0.7),
                 .agnostic = options.agnostic};
  nms.max_detections = options.max_detections.value_or(nms.max_detections);
  model_ = std::make_shared<Model>(runtime, trained.build(), trained.names,
                                   options.input_size.value_or(trained.input_size), nms);
  model_->network->to(runtime.device);
}

std::vector<Detection> Detector::detect(const cv::Mat& image) const {
  const cv::Mat bgr = as_bgr(image);
  const FittedImage fitted{bgr, fit_letterbox(bgr.size(), model_->input_size, true)};
  return predict(*model_->network, model_->runtime, {&fitted, 1}, model_->nms).front();
}

const std::vector<std::string>& Detector::names() const { return model_->names; }

double Detector::confidence() const { return model_->nms.confidence; }

}  // namespace floret
