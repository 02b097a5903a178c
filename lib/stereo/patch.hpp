#pragma once

#include <array>
#include <optional>

#include "stereo/rectifier.hpp"

namespace floret::stereo {

/// One eye's image, read in rectified coordinates.
struct EyeImage {
  const Rectifier& rectifier;
  const cv::Mat& raw;
};

struct PatchMatch {
  std::optional<cv::Point2d> pixel;  ///< Where the patch's own pixel is, if it was found in just one place.
  bool repeats = false;              ///< It fits in several.
};

/// A small square of texture that can be found in other images, to a fraction of a pixel and whatever their exposure.
/// It is sought by normalised correlation at half size, and then aligned as by Lucas and Kanade (1981).
class Patch {
 public:
  static constexpr int side = 12;
  /// A patch must lie this far inside an image to be cut or found there.
  static constexpr int margin = side / 2 + 3;

  /// The square around `pixel`, unless it is plain, a straight edge, or partly outside the image.
  static std::optional<Patch> cut(const EyeImage& image, cv::Point pixel);

  cv::Point pixel() const { return pixel_; }
  /// Seeks it with its pixel in `places`, and up to two pixels beyond.
  PatchMatch find(const EyeImage& image, cv::Rect places) const;

 private:
  static constexpr int half_side = side / 2;
  using Square = std::array<float, side * side>;

  bool measure(const float* around);
  std::vector<float> correlate(const cv::Mat1f& strip) const;
  std::optional<cv::Point2d> align(const EyeImage& image, cv::Point start) const;

  cv::Point pixel_;
  std::array<float, half_side * half_side> coarse_;  ///< At half size, with mean 0 and length 1.
  Square fine_;                                      ///< Likewise, at full size.
  Square step_x_, step_y_;                           ///< A view's products with these are its shift from the patch.
};

}  // namespace floret::stereo
