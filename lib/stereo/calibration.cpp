#include <floret/calibration.hpp>

#include <opencv2/calib3d.hpp>

#include "core/error.hpp"
#include "stereo/geometry.hpp"

namespace floret {
namespace {

// Bounds that no real camera passes, so that a value beyond one is in another unit or from a damaged file.
constexpr int shortest_side_px = 16;
constexpr int longest_side_px = 16384;
constexpr double longest_focal_px = 1e6;
constexpr double farthest_centre_sides = 4;  ///< Of the rectified principal point, in sides of the image
constexpr double longest_baseline_mm = 1e4;
constexpr double most_sigma_disparity_px = 5;
constexpr double most_sigma_share = 0.1;

/// With less of the baseline along the rows, rectifying would turn the images by over 35°.
constexpr double least_sideways_share = 0.8;

// The rectified focal length over the raw one. Beyond these, a lens model has diverged.
constexpr double least_rectified_zoom = 0.25;
constexpr double most_rectified_zoom = 2.5;

void check_raw(const RawCamera& camera, cv::Size size, const char* side) {
  const cv::Matx33d& m = camera.matrix;
  if (!(m(0, 0) > 1 && m(1, 1) > 1 && m(0, 0) < longest_focal_px && m(1, 1) < longest_focal_px) || m(1, 0) != 0 ||
      m(2, 0) != 0 || m(2, 1) != 0 || m(2, 2) != 1)
    reject("the {} camera matrix must be [fx 0 cx; 0 fy cy; 0 0 1], in pixels", side);
  if (!cv::Rect2d({}, cv::Size2d(size)).contains(cv::Point2d(m(0, 2), m(1, 2))))
    reject("the {} principal point ({}, {}) is outside the {}x{} image", side, m(0, 2), m(1, 2), size.width,
           size.height);
  const std::size_t count = camera.distortion.size();
  if (camera.fisheye ? count != 4 : count != 0 && count != 4 && count != 5 && count != 8 && count != 12 && count != 14)
    reject("the {} camera has {} distortion coefficients; it must have {}", side, count,
           camera.fisheye ? "4" : "4, 5, 8, 12 or 14");
}

void check_eye(const Eye& eye, cv::Size size, const char* side) {
  check_raw(eye.raw, size, side);
  if (!stereo::is_orthogonal(eye.rectified_from_raw) || cv::determinant(eye.rectified_from_raw) < 0)
    reject("the {} rectification matrix is not a rotation", side);
  for (const double zoom : {eye.rectified.fx / eye.raw.matrix(0, 0), eye.rectified.fy / eye.raw.matrix(1, 1)})
    if (!(zoom > least_rectified_zoom && zoom < most_rectified_zoom))
      reject("the {} rectified focal length is {:.3g} times the raw one; the rectification has failed", side, zoom);
  if (!(std::abs(eye.rectified.cx) < farthest_centre_sides * size.width &&
        std::abs(eye.rectified.cy) < farthest_centre_sides * size.height))
    reject("the {} rectified principal point is far outside the image", side);
}

}  // namespace

StereoCalibration StereoCalibration::from_extrinsics(cv::Size size, const RawCamera& left, const RawCamera& right,
                                                     const cv::Matx33d& rotation, const cv::Vec3d& translation_mm) {
  check_raw(left, size, "left");
  check_raw(right, size, "right");
  if (!stereo::is_orthogonal(rotation) || cv::determinant(rotation) < 0) reject("R is not a rotation");
  StereoCalibration result{size, {left}, {right}, cv::norm(translation_mm)};
  if (!(std::abs(translation_mm[0]) > least_sideways_share * result.baseline_mm))
    reject("the cameras are not side by side: T is ({:.1f}, {:.1f}, {:.1f})", translation_mm[0], translation_mm[1],
           translation_mm[2]);
  if (translation_mm[0] > 0) reject("the eyes are swapped: the right camera lies to the left of the left one");

  // Only the rotations are OpenCV's. Its projections come from undistorted corners, where a polynomial lens model can
  // diverge, and differ between versions. Here each eye keeps its scale, and its optical axis keeps its column.
  cv::Mat unused[3];
  cv::stereoRectify(left.matrix, cv::noArray(), right.matrix, cv::noArray(), size, rotation, translation_mm,
                    result.left.rectified_from_raw, result.right.rectified_from_raw, unused[0], unused[1], unused[2]);
  const cv::Matx33d mean = (left.matrix + right.matrix) * 0.5;
  for (Eye* eye : {&result.left, &result.right}) {
    const cv::Vec3d axis = eye->rectified_from_raw * cv::Vec3d{0, 0, 1};
    eye->rectified = {mean(0, 0), mean(1, 1), eye->raw.matrix(0, 2) - mean(0, 0) * axis[0] / axis[2], mean(1, 2)};
  }
  result.check();
  return result;
}

StereoCalibration StereoCalibration::for_rectified_images() const {
  if (stereo::is_rectified_already(left) && stereo::is_rectified_already(right)) return *this;
  if (!driver_rectified)
    reject(
        "the calibration does not tell how the images were rectified; give a ZED's file, ROS's camera_info files, or "
        "OpenCV's P1 and P2");
  const auto ideal_eye = [](const RectifiedCamera& camera) {
    return Eye{.raw = {stereo::camera_matrix(camera)}, .rectified = camera};
  };
  StereoCalibration result{size, ideal_eye(driver_rectified->front()), ideal_eye(driver_rectified->back()), baseline_mm,
                           sigma};
  result.check();
  const double zoom = result.left.rectified.fx / left.raw.matrix(0, 0);
  if (!(zoom > least_rectified_zoom && zoom < most_rectified_zoom))
    reject(
        "the driver's rectified focal length cannot be worked out from this calibration; give that of the rectified "
        "images");
  return result;
}

void StereoCalibration::check() const {
  if (std::min(size.width, size.height) < shortest_side_px || std::max(size.width, size.height) > longest_side_px)
    reject("the image size is {}x{}; each side must be from {} to {}", size.width, size.height, shortest_side_px,
           longest_side_px);
  check_eye(left, size, "left");
  check_eye(right, size, "right");
  if (!(baseline_mm > 1 && baseline_mm < longest_baseline_mm))
    reject("the baseline is {:.4g} mm; it must be 1 to 10000", baseline_mm);
  if (!(sigma.disparity_px >= 0 && sigma.disparity_px <= most_sigma_disparity_px))
    reject("sigma_disparity_px is {}; it must be from 0 to 5", sigma.disparity_px);
  for (const auto& [key, share] : {std::pair{"sigma_baseline", sigma.baseline}, {"sigma_focal", sigma.focal}})
    if (!(share >= 0 && share <= most_sigma_share)) reject("{} is {}; it must be a share from 0 to 0.1", key, share);
  const RectifiedCamera& one = left.rectified;
  const RectifiedCamera& other = right.rectified;
  if (cv::norm(cv::Vec3d{one.fx - other.fx, one.fy - other.fy, one.cy - other.cy}) > stereo::matrix_tolerance_px)
    reject("the two projection matrices differ in focal length or cy, so they are not of one stereo calibration");
}

}  // namespace floret
