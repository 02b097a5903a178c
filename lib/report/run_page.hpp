#pragma once

#include "dataset/image_store.hpp"
#include "metrics/summary.hpp"

namespace floret::report {

/// A training image as the network saw it, in BGR, with its labels in pixels.
struct AugmentedPicture {
  cv::Mat image;
  std::vector<Label> labels;
};

/// What the page of a training or validation run shows. It refers to its caller's data.
struct RunPage {
  std::string title, subtitle;
  const std::vector<std::string>& names;
  const dataset::ImageStore& images;
  const std::vector<ImageResult>& results;
  const Scores& scores;
  std::vector<TagScore> tags;
  std::string history;  ///< The text of results.csv; empty for validation, as is `batch`
  std::vector<AugmentedPicture> batch;
};

/// One HTML file that needs no other.
std::string to_html(const RunPage& page);

}  // namespace floret::report
