#pragma once

#include <span>

#include "image/letterbox.hpp"
#include "runtime/nms.hpp"

namespace floret::runtime {

/// An 8-bit BGR image, at its own size or already at that of `fit.content`, and its place in the input.
struct FittedImage {
  cv::Mat image;
  image::Letterbox fit;
};

/// Runs a network on inputs of one size.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Each image's boxes, in pixels of the input.
  virtual std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images, const NmsOptions& nms) = 0;
};

}  // namespace floret::runtime
