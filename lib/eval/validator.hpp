#pragma once

#include <floret/validate.hpp>

#include "dataset/image_cache.hpp"
#include "eval/engine.hpp"
#include "metrics/scores.hpp"

namespace floret::eval {

struct Validation {
  std::vector<ImageResult> results;
  Scores scores;
};

/// Scores detectors on one split.
class Validator {
 public:
  /// `cache` must outlive it, and be decoded before anything is scored.
  Validator(ValidationOptions options, dataset::ImageCache& cache, const std::string& split, cv::Size input_size,
            const nn::Family& family);

  Validation run(Engine engine) const;
  Validation run(const nn::Weights& weights, const device::Runtime& runtime,
                 nn::ActivationRanges int8_ranges = {}) const;
  /// Another program's detections for each image, under the same least score, cap and clipping.
  Validation judge(std::vector<std::vector<Detection>> detections) const;

  const dataset::ImageStore& images() const { return images_; }
  int max_detections() const { return nms_.max_detections; }

 private:
  std::vector<image::Letterbox> letterboxes() const;
  Validation scored(std::vector<ImageResult> results) const;

  ValidationOptions options_;
  cv::Size input_size_;
  bool as_ultralytics_;
  bool clips_boxes_;
  int classes_;
  const dataset::ImageStore& images_;
  runtime::NmsOptions nms_;
};

}  // namespace floret::eval
