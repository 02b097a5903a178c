#include "eval/validator.hpp"

#include <ATen/Parallel.h>

#include "core/log.hpp"

namespace floret::eval {
namespace {

constexpr int ultralytics_batch = 32;  // twice its training batch; the grouping affects the padding, and so the scores

/// Upstream's cap on an image's boxes. It rises for crowded images, where it would cap recall.
constexpr int usual_max_detections = 300;
constexpr int detections_per_label = 3;

cv::Size square_of(cv::Size size) { return {std::max(size.width, size.height), std::max(size.width, size.height)}; }

dataset::Shrink shrink_for(cv::Size input_size, const nn::Family& family, bool as_ultralytics) {
  if (!as_ultralytics) return {dataset::Shrink::letterboxed, input_size};
  return {family.upstream.val_shrinks_by_area ? dataset::Shrink::stored_by_area : dataset::Shrink::stored,
          square_of(input_size)};
}

}  // namespace

Validator::Validator(ValidationOptions options, dataset::ImageCache& cache, const std::string& split,
                     cv::Size input_size, const nn::Family& family)
    : options_(std::move(options)),
      input_size_(input_size),
      as_ultralytics_(options_.ap == "ultralytics"),
      clips_boxes_(!as_ultralytics_ || family.upstream.val_clips_boxes),
      classes_(static_cast<int>(cache.dataset().names.size())),
      images_(cache.store(split, shrink_for(input_size, family, as_ultralytics_))) {
  int most_labels = 0;
  for (std::size_t i = 0; i < images_.count(); ++i)
    most_labels = std::max<int>(most_labels, images_.sample(i).labels.size());
  nms_ = {.confidence = options_.min_score,
          .iou = options_.iou.value_or(family.defaults.val_iou),
          .max_detections =
              options_.max_detections.value_or(std::max(usual_max_detections, detections_per_label * most_labels)),
          .every_class = as_ultralytics_};
  if (nms_.max_detections < most_labels)
    log_warning(fmt::format("val.max_detections is {}, but an image has {} labels; that caps recall",
                            nms_.max_detections, most_labels));
}

std::vector<image::Letterbox> Validator::letterboxes() const {
  std::vector<cv::Size> sources(images_.count());
  std::vector<image::Letterbox> fits(images_.count());
  for (std::size_t i = 0; i < images_.count(); ++i) {
    sources[i] = images_.source_size(i);
    fits[i] = image::fit_letterbox(sources[i], input_size_, true);
  }
  if (!as_ultralytics_) return fits;

  for (const image::RectBatch& batch : image::rect_batches(sources, square_of(input_size_).width, ultralytics_batch)) {
    for (const int i : batch.images) {
      fits[i] = image::fit_letterbox(images_.size(i), batch.input, false, false);
      const cv::Size content = fits[i].content.size();
      fits[i].source = sources[i];
      fits[i].scale = {double(content.width) / sources[i].width, double(content.height) / sources[i].height};
    }
  }
  return fits;
}

Validation Validator::run(Engine engine) const {
  const std::vector<image::Letterbox> fits = letterboxes();
  std::map<std::pair<int, int>, std::vector<int>> by_input;
  for (int i = 0; i < std::ssize(fits); ++i) by_input[{fits[i].input.width, fits[i].input.height}].push_back(i);

  const std::size_t batch_size = options_.batch.value_or(engine.runtime().device.is_cpu() ? 4 : 32);
  std::vector<ImageResult> results(fits.size());
  Progress progress("validating", fits.size(), "images");
  for (const auto& group : by_input) {
    const std::span<const int> indices = group.second;
    for (std::size_t first = 0; first < indices.size(); first += batch_size) {
      const auto some = indices.subspan(first, std::min(batch_size, indices.size() - first));
      std::vector<FittedImage> batch(some.size());
      at::parallel_for(0, std::ssize(some), 1, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) batch[i] = {images_.image(some[i]), fits[some[i]]};
      });
      auto found = engine.predict(batch, nms_, clips_boxes_);
      for (std::size_t i = 0; i < some.size(); ++i) results[some[i]] = images_.labelled(some[i], std::move(found[i]));
      progress.advance(some.size());
    }
  }
  return scored(std::move(results));
}

Validation Validator::run(const nn::Weights& weights, const device::Runtime& runtime,
                          nn::ActivationRanges int8_ranges) const {
  const auto network = weights.build(runtime.device);
  return run({*network, runtime, std::move(int8_ranges)});
}

Validation Validator::judge(std::vector<std::vector<Detection>> detections) const {
  std::vector<ImageResult> results(detections.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    ImageResult& result = results[i];
    result = images_.labelled(i, std::move(detections[i]));
    for (Detection& detection : result.detections)
      detection.box = clipped(detection.box, {0, 0, float(result.width), float(result.height)});
    std::erase_if(result.detections, [&](const Detection& detection) {
      return detection.score <= static_cast<float>(nms_.confidence) || detection.box.area() <= 0;
    });
    std::ranges::stable_sort(result.detections, std::greater{}, &Detection::score);
    result.detections.resize(std::min<std::size_t>(result.detections.size(), nms_.max_detections));
  }
  return scored(std::move(results));
}

Validation Validator::scored(std::vector<ImageResult> results) const {
  Scores scores = metrics::score_detections(results, classes_, as_ultralytics_ ? ApMethod::ultralytics : ApMethod::coco,
                                            options_.confidence);
  return {std::move(results), std::move(scores)};
}

}  // namespace floret::eval
