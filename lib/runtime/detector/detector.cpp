#include <floret/detector.hpp>

#include <opencv2/imgproc.hpp>

#include <mutex>

#include "core/error.hpp"
#include "runtime/detector/opened_model.hpp"
#include "runtime/detector_settings.hpp"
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

struct Detector::Model {
  Model(runtime::OpenedModel opened, DetectorOptions given)
      : options(std::move(given)),
        names(std::move(opened.names)),
        engine(std::move(opened.engine)),
        nms{.confidence = options.confidence.value_or(opened.confidence),
            .iou = options.iou.value_or(opened.iou),
            .agnostic = options.agnostic} {
    options.input_size = options.input_size.value_or(opened.input_size);
    nms.max_detections = options.max_detections.value_or(nms.max_detections);
  }

  /// Each image is taken whole. Neighbours that need the same input size run as a batch.
  std::vector<std::vector<Detection>> detect_each(const std::vector<cv::Mat>& images) {
    const std::lock_guard lock(mutex);
    const std::size_t largest_batch = engine->largest_batch();
    std::vector<std::vector<Detection>> results;
    while (results.size() < images.size()) {
      std::vector<runtime::FittedImage> batch;
      for (std::size_t i = results.size(); i < images.size() && batch.size() < largest_batch; ++i) {
        const image::Letterbox fit = image::fit_letterbox(images[i].size(), *options.input_size, true);
        if (!batch.empty() && fit.input != batch[0].fit.input) break;
        batch.push_back({images[i], fit});
      }
      std::ranges::move(engine->predict(batch, nms), std::back_inserter(results));
    }
    return results;
  }

  std::vector<Detection> detect_in_tiles(const cv::Mat& image) {
    const std::vector<cv::Rect> tiles = runtime::cut_tiles(image.size(), *options.tile, options.tile_overlap);
    std::vector<cv::Mat> views(tiles.size());
    std::ranges::transform(tiles, views.begin(), [&](const cv::Rect& tile) { return image(tile); });
    std::vector<Detection> merged = runtime::merge_tiles(tiles, detect_each(views), nms.agnostic);
    merged.resize(std::min<std::size_t>(merged.size(), nms.max_detections));
    return merged;
  }

  DetectorOptions options;
  std::vector<std::string> names;
  std::unique_ptr<runtime::Engine> engine;
  runtime::NmsOptions nms;
  std::mutex mutex;
};

Detector::Detector(const std::filesystem::path& weights, const DetectorOptions& options) {
  DetectorOptions checked = options;
  runtime::settings_of(checked).check();
  model_ = std::make_shared<Model>(runtime::open_model(weights, checked), checked);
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
  return model_->engine->describe();
}

const std::vector<std::string>& Detector::names() const { return model_->names; }

double Detector::confidence() const { return model_->nms.confidence; }

}  // namespace floret
