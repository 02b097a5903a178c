#pragma once

#include <floret/calibration.hpp>

#include <opencv2/core/mat.hpp>

namespace floret::stereo {

/// Rectifies one eye's images, whole or in part.
class Rectifier {
 public:
  Rectifier(Eye eye, cv::Size size);

  /// Whether the raw image is already the rectified one.
  bool is_identity() const { return is_identity_; }
  /// That part of the rectified image; black where it has no pixels.
  cv::Mat read(const cv::Mat& raw, const cv::Rect& part) const;
  cv::Mat whole(const cv::Mat& raw) const { return read(raw, {{}, whole_pixels_.size()}); }
  /// The green of a part that it `shows_all` of, row by row. For a few hundred pixels this is far quicker than `read`.
  void read_green(const cv::Mat& raw, const cv::Rect& part, float* values) const;
  /// Fills `values` with the green at half size, from `corner` on, and placed only to the nearest pixel.
  void read_green_halved(const cv::Mat& raw, cv::Point corner, cv::Mat1f& values) const;
  bool shows_all(const cv::Rect& part) const;
  /// Whether a point lies within both the rectified image and the raw one.
  bool shows(const cv::Point2f& rectified) const;
  cv::Point2f rectified_pixel(const cv::Point2f& raw) const;

 private:
  cv::Point raw_place(cv::Point rectified) const;

  Eye eye_;
  cv::Mat whole_pixels_, fractions_;  ///< Where each rectified pixel is in the raw image, in OpenCV's fixed point.
  bool is_identity_ = false;
};

/// A part of `image`; black where it overhangs.
cv::Mat padded_crop(const cv::Mat& image, const cv::Rect& part);

}  // namespace floret::stereo
