#pragma once

#include <floret/settings.hpp>

#include <opencv2/core/mat.hpp>

#include <string>
#include <vector>

#include "core/box.hpp"

namespace floret::image {

/// The coarsest stride: both sides of a network's input are multiples of it.
inline constexpr int input_multiple = 32;
inline constexpr int longest_input_side = 8192;

/// Declares a network's input size, written "640" or "640x480".
void declare_input_size(SettingTable& table, const std::string& key, cv::Size& size);
/// Also takes "auto", for the size that the weights were trained at.
void declare_input_size(SettingTable& table, const std::string& key, std::optional<cv::Size>& size);

/// It shares the pixels of an image that already has that size. `average_areas` applies only to shrinking.
cv::Mat resized(const cv::Mat& image, cv::Size size, bool average_areas = false);

/// Where an image goes in a network's input.
struct Letterbox {
  cv::Size source, input;
  cv::Rect content;   ///< Inside `input`; the rest is grey
  cv::Point2d scale;  ///< Input pixels for each source pixel

  /// Writes the 8-bit BGR `image` into `rgb`, an 8-bit image of size `input`.
  void apply(const cv::Mat& image, cv::Mat rgb) const;
  /// Not clipped.
  Box to_source(const Box& box) const;
};

/// Scales `source` to fit `limit` and centres it. With `minimal`, the padding only reaches the next multiple of 32.
Letterbox fit_letterbox(cv::Size source, cv::Size limit, bool minimal, bool enlarge = true);

/// The size at which training holds an image: it fits `limit`, with the free side rounded up.
cv::Size stored_size(cv::Size source, cv::Size limit);

/// The images of one batch of Ultralytics' validation, which pads images of similar shape to a common size.
struct RectBatch {
  std::vector<int> images;
  cv::Size input;
};
std::vector<RectBatch> rect_batches(const std::vector<cv::Size>& sources, int long_side, int batch);

}  // namespace floret::image
