#pragma once

#include <opencv2/core/types.hpp>

#include "core/files.hpp"
#include "data/coco_results.hpp"
#include "metrics/summary.hpp"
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
  CocoResultsFiles detections;  ///< Another detector's, to score instead of `weights`
  fs::path tags;                ///< Optional: a table of images and their tags, by which the scores are also split
  fs::path out;  ///< Optional: a new folder for scores.json, report.html, and detections.json and labels.json for COCO

  /// A table of `input_size`, `options` and `runtime`, bound to this object.
  SettingTable settings();
};

struct ValidationSummary {
  Scores scores;
  std::vector<std::string> names;
  std::size_t images = 0;
  int max_detections = 0;
  std::string split;
  std::vector<TagScore> tags;
};

Json to_json(const ValidationSummary& summary);

/// A data set of one split, with its classes named and numbered as the model's: by name if it can, else by position.
Dataset with_model_classes(Dataset dataset, const std::vector<std::string>& names);

ValidationSummary validate(ValidationRequest request);

}  // namespace floret
