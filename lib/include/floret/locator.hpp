#pragma once

#include <floret/detection.hpp>
#include <floret/rig.hpp>

#include <opencv2/core/mat.hpp>

#include <memory>
#include <string_view>
#include <vector>

namespace floret {

enum class Status {
  ok,
  // Measured, but not for the arm:
  other_class,
  out_of_reach,
  uncertain,  ///< Twice its σ exceeds the arm's tolerance.
  moving,     ///< A scan saw it in different places from different stops.
  // Not measured:
  out_of_range,  ///< Nearer or farther than the working range.
  hidden,        ///< Something covers it in one eye or both.
  no_texture,
  ambiguous,  ///< Two depths fit.
  cropped,    ///< The image's edge cuts the box, whose centre is then not the target's.
  no_depth,   ///< The depth image has no value there.
};

std::string_view to_string(Status status);

/// The point where the ray through a box's centre meets the target. Its numbers are NaN unless it was measured.
struct Target {
  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

  Detection detection;
  Status status = Status::hidden;
  double disparity_px = unknown;
  /// In the left camera's frame (x right, y down, z forward), with one standard deviation on each axis.
  cv::Vec3d camera_mm = cv::Vec3d::all(unknown), sigma_mm = camera_mm;
  cv::Vec3d arm_mm = camera_mm, arm_sigma_mm = camera_mm;
  double match_sigma_px = unknown;  ///< Of the disparity, without the calibration's share.

  bool ok() const { return status == Status::ok; }
  bool measured() const { return status <= Status::moving; }
};

/// The status that a target's class, position and uncertainty earn it on this rig.
Status status_for_arm(const Rig& rig, const Target& target);

/// It shares the pixels of the images that it was made from.
struct StereoFrame {
  cv::Mat left;  ///< Rectified BGR: detect in this one.
  cv::Mat raw_left, raw_right;
  cv::Mat depth_mm;  ///< Float, in place of the right eye.
};

namespace stereo {
struct StereoCamera;
}

/// Turns boxes into positions. Several threads may share one.
class Locator {
 public:
  explicit Locator(Rig rig);

  const Rig& rig() const;

  /// Takes 8-bit BGR or grey images as the camera gives them. Throws InputError if their size is not the calibration's.
  StereoFrame rectify(const cv::Mat& left, const cv::Mat& right) const;
  /// Takes a vendor's rectified left image and its depth, float or 16-bit, in which NaN, ±inf and 0 mean none. The
  /// calibration must be that of the rectified image.
  StereoFrame with_depth(const cv::Mat& left, const cv::Mat& depth, double mm_per_unit = 1) const;
  /// Where a box of the raw left image lies in the rectified one.
  Box rectify_box(const Box& raw) const;

  /// One target for each detection in `frame.left`, in order. Throws InputError if the eyes are swapped, the
  /// calibration does not fit the images, or the rail's position is beyond its travel.
  std::vector<Target> locate(const StereoFrame& frame, const std::vector<Detection>& detections,
                             long rail_pulses = 0) const;

 private:
  friend class Scanner;

  std::shared_ptr<const stereo::StereoCamera> camera_;
};

}  // namespace floret
