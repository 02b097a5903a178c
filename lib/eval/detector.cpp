#include <floret/detector.hpp>

#include <opencv2/imgproc.hpp>

#include <mutex>

#include "core/error.hpp"
#include "device/runtime_settings.hpp"
#include "eval/detector_settings.hpp"
#include "eval/engine.hpp"
#include "runtime/tiles.hpp"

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
  table.add("predict.iou", options.iou, {0, 1},
            "overlap that suppresses a box; auto is the weights' own, or 0.7 (v8), 0.45 (v5)");
  table.add("predict.max_detections", options.max_detections, {1}, "most boxes an image; auto is no cap");
  table.add("predict.agnostic", options.agnostic, "classes suppress each other");
  declare_input_size(table, "predict.imgsz", options.input_size);
  table.add("predict.tile", options.tile, {32}, "side of the tiles that an image is cut into; auto takes it whole");
  table.add("predict.tile_overlap", options.tile_overlap, {0, 0.9},
            "least share of a side that neighbouring tiles share");
  return table;
}

struct Detector::Model {
  Model(const nn::Weights& weights, DetectorOptions given, const Runtime& runtime)
      : options(std::move(given)),
        names(weights.names),
        network(weights.build(runtime.device)),
        engine(*network, runtime, usable_int8_ranges(weights, options.precision, runtime), /*long_lived=*/true),
        nms{.confidence = options.confidence.value_or(weights.confidence),
            .iou = options.iou.value_or(weights.iou.value_or(network->family().defaults.predict_iou)),
            .agnostic = options.agnostic} {
    options.input_size = options.input_size.value_or(weights.input_size);
    nms.max_detections = options.max_detections.value_or(nms.max_detections);
  }

  /// Each image is taken whole. Neighbours that need the same input size run as a batch.
  std::vector<std::vector<Detection>> detect_each(const std::vector<cv::Mat>& images) {
    const std::lock_guard lock(mutex);
    const std::size_t largest_batch = engine.runtime().device.is_cpu() ? 1 : 16;
    std::vector<std::vector<Detection>> results;
    while (results.size() < images.size()) {
      std::vector<FittedImage> batch;
      for (std::size_t i = results.size(); i < images.size() && batch.size() < largest_batch; ++i) {
        const Letterbox fit = fit_letterbox(images[i].size(), *options.input_size, true);
        if (!batch.empty() && fit.input != batch[0].fit.input) break;
        batch.push_back({images[i], fit});
      }
      std::ranges::move(engine.predict(batch, nms), std::back_inserter(results));
    }
    return results;
  }

  std::vector<Detection> detect_in_tiles(const cv::Mat& image) {
    const std::vector<cv::Rect> tiles = cut_tiles(image.size(), *options.tile, options.tile_overlap);
    std::vector<cv::Mat> views(tiles.size());
    std::ranges::transform(tiles, views.begin(), [&](const cv::Rect& tile) { return image(tile); });
    std::vector<Detection> merged = merge_tiles(tiles, detect_each(views), nms.agnostic);
    merged.resize(std::min<std::size_t>(merged.size(), nms.max_detections));
    return merged;
  }

  DetectorOptions options;
  std::vector<std::string> names;
  std::shared_ptr<nn::Network> network;
  Engine engine;
  NmsOptions nms;
  std::mutex mutex;
};

Detector::Detector(const std::filesystem::path& weights, const DetectorOptions& options) {
  DetectorOptions checked = options;
  settings_of(checked).check();
  const Runtime runtime =
      choose_runtime({options.device, options.precision, options.path, options.threads}, Use::inference);
  model_ = std::make_shared<Model>(nn::Weights::read(weights), options, runtime);
}

std::vector<Detection> Detector::detect(const cv::Mat& image) const { return detect(std::span(&image, 1)).front(); }

std::vector<std::vector<Detection>> Detector::detect(std::span<const cv::Mat> images) const {
  std::vector<cv::Mat> colour(images.size());
  std::ranges::transform(images, colour.begin(), as_bgr);
  if (!model_->options.tile) return model_->detect_each(colour);
  std::vector<std::vector<Detection>> results(images.size());
  std::ranges::transform(colour, results.begin(), [&](const cv::Mat& image) { return model_->detect_in_tiles(image); });
  return results;
}

std::string Detector::runtime() const {
  const std::lock_guard lock(model_->mutex);
  return model_->engine.describe();
}

const std::vector<std::string>& Detector::names() const { return model_->names; }

double Detector::confidence() const { return model_->nms.confidence; }

}  // namespace floret
