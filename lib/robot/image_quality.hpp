#pragma once

#include <opencv2/core/mat.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace floret::robot {

/// A few hundred small squares of a BGR image, which are enough to judge its exposure and to know it again.
class ImageSample {
 public:
  explicit ImageSample(const cv::Mat& bgr);

  /// The grey level that this share of the squares stay below.
  int level(double share) const;
  /// Such as "is dark (level 7 of 255): is the lens capped, or the lamp off?"; empty if the image is usable.
  std::string exposure_fault() const;

  /// Two exposures by a real sensor are never equal.
  friend bool operator==(const ImageSample&, const ImageSample&) = default;

 private:
  std::vector<int> sums_;
  std::array<int, 256> counts_{};  ///< Of the squares at each level.
};

/// The σ of the Gaussian that would blur a step to the image's sharpest edges; empty if it has none.
std::optional<double> blur_px(const cv::Mat& bgr);

}  // namespace floret::robot
