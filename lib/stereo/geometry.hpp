#pragma once

#include <floret/calibration.hpp>
#include <floret/detection.hpp>

#include <opencv2/core.hpp>

#include <algorithm>

namespace floret::stereo {

/// How far from exact a rotation or a unit vector may be, which is what four printed decimals allow.
inline constexpr double unit_tolerance = 1e-3;
/// Two camera matrices this close are the same but for printing.
inline constexpr double matrix_tolerance_px = 0.01;

inline bool is_orthogonal(const cv::Matx33d& matrix) {
  return cv::norm(matrix * matrix.t() - cv::Matx33d::eye()) < unit_tolerance;
}

inline cv::Matx33d camera_matrix(const RectifiedCamera& camera) {
  return {camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1};
}

/// Whether an eye's raw image is also its rectified one.
inline bool is_rectified_already(const Eye& eye) {
  return !eye.raw.fisheye && std::ranges::all_of(eye.raw.distortion, [](double k) { return k == 0; }) &&
         cv::norm(camera_matrix(eye.rectified) * eye.rectified_from_raw - eye.raw.matrix) < matrix_tolerance_px;
}

/// Whether two eyes put each direction at the same pixel of their rectified images.
inline bool is_rectified_alike(const Eye& one, const Eye& other) {
  constexpr double rounding_px = 1e-6;
  return cv::norm(camera_matrix(one.rectified) * one.rectified_from_raw -
                  camera_matrix(other.rectified) * other.rectified_from_raw) < rounding_px;
}

/// Where the right eye shows a pixel of the left one, from its principal point.
inline cv::Point2d place_in_right(const StereoCalibration& camera, const cv::Point2d& left_pixel, double disparity_px) {
  const RectifiedCamera& right = camera.right.rectified;
  return left_pixel - cv::Point2d{disparity_px + right.cx, right.cy};
}

/// In a depth image, NaN, ±inf and 0 mean none.
inline bool is_depth(float value) { return std::isfinite(value) && value > 0; }

/// Boxes put pixel edges at integers; the result, like intrinsics, puts pixel centres there.
inline cv::Point2f centre_pixel(const Box& box) { return {(box.x1 + box.x2) / 2 - 0.5F, (box.y1 + box.y2) / 2 - 0.5F}; }

/// Moves the box of a round target by a function of pixels: the centre goes where the function takes it, and the sides
/// give the size.
template <class Move>
Box moved_box(const Box& box, const Move& move) {
  const cv::Point2f centre = centre_pixel(box);
  const cv::Point2f across{box.width() / 2, 0};
  const cv::Point2f down{0, box.height() / 2};
  const cv::Point2f middle = move(centre) + cv::Point2f{0.5F, 0.5F};
  const float x = (move(centre + across).x - move(centre - across).x) / 2;
  const float y = (move(centre + down).y - move(centre - down).y) / 2;
  return {middle.x - x, middle.y - y, middle.x + x, middle.y + y};
}

}  // namespace floret::stereo
