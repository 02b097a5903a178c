#pragma once

#include <opencv2/core/types.hpp>

#include "core/files.hpp"
#include "metrics/scores.hpp"
#include "ops/runtime_options.hpp"

namespace floret {

/// How a model is scored. `declare` describes each field.
struct ValidationOptions {
  std::string ap = "coco";
  double min_score = 0.001;
  std::optional<double> iou;
  std::optional<int> max_detections;
  std::optional<double> confidence;
  std::optional<int> batch;
  double cache_gb = 4;

  void declare(SettingTable& table);
};

struct ValidationRequest {
  fs::path data, weights;
  std::string split = "val";
  std::optional<cv::Size> input_size;  ///< By default that of training
  ValidationOptions options;
  RuntimeOptions runtime;

  /// A table of the last three, bound to this object.
  SettingTable settings();
};

struct ValidationSummary {
  Scores scores;
  std::vector<std::string> names;
  std::size_t images = 0;
  int max_detections = 0;
};

ValidationSummary validate(ValidationRequest request);

}  // namespace floret
