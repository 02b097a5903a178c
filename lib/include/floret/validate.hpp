#pragma once

// `floret val` as a function. Link floret::train or floret::extend.

#include <floret/error.hpp>
#include <floret/runtime.hpp>
#include <floret/scores.hpp>
#include <floret/settings.hpp>

#include <opencv2/core/types.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace floret {

/// How a model is scored. Each field is the setting "val.NAME" of docs/settings.md; the last is "data.cache_gb".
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

struct CocoResultsFiles {
  std::filesystem::path detections;  ///< A list of results, or a whole COCO file whose annotations have scores
  std::filesystem::path labels;      ///< Optional: the COCO file that defines the results' image and category ids
};

struct ValidationRequest {
  std::filesystem::path data;
  std::filesystem::path weights;
  std::string split = "val";
  std::optional<cv::Size> input_size;  ///< By default that of training
  ValidationOptions options;
  RuntimeOptions runtime;
  CocoResultsFiles detections;  ///< Another detector's, to score instead of `weights`
  std::filesystem::path tags;   ///< Optional: a table of images and their tags, by which the scores are also split
  std::filesystem::path out;    ///< Optional: a new folder for scores.json, report.html and COCO files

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

/// Throws InputError for bad options, weights or data.
ValidationSummary validate(ValidationRequest request);

/// What `floret val --json` prints.
Json to_json(const ValidationSummary& summary);

}  // namespace floret
