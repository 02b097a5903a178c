#pragma once

#include <map>
#include <string>
#include <utility>

#include "dataset/dataset.hpp"

namespace floret::dataset {

/// A grid of images, evenly spaced through each split, with their boxes drawn.
class ContactSheet {
 public:
  /// `dataset` must outlive the sheet.
  explicit ContactSheet(const Dataset& dataset);

  /// An ImageSink: draws the image if it is one of those chosen.
  void offer(const std::string& split, std::size_t index, const cv::Mat& image);

  const cv::Mat& image() const { return sheet_; }

 private:
  const Dataset& dataset_;
  std::map<std::pair<std::string, std::size_t>, int> cells_;
  cv::Mat sheet_;
};

}  // namespace floret::dataset
