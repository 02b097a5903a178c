#pragma once

#include <opencv2/core/types.hpp>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace floret {

/// A camera as it takes its images. Intrinsics put pixel centres at integers.
struct RawCamera {
  cv::Matx33d matrix;
  std::vector<double> distortion;  ///< In OpenCV's order: k1 k2 p1 p2 [k3 [k4 k5 k6 …]], or k1 … k4 for a fisheye.
  bool fisheye = false;
};

/// The pinhole camera of a rectified image, whose intrinsics can be tens of pixels from the raw ones.
struct RectifiedCamera {
  double fx = 0, fy = 0, cx = 0, cy = 0;
};

struct Eye {
  RawCamera raw;
  cv::Matx33d rectified_from_raw = cv::Matx33d::eye();
  RectifiedCamera rectified;  ///< The two eyes share all but cx.
};

/// A calibration file's text, and the name that errors give it.
struct CalibrationText {
  std::string name, text;
};

/// One standard deviation of a calibration's errors. The defaults are for a file that states none.
struct CalibrationSigma {
  double disparity_px = 0.15;  ///< From a turn between the eyes, and from their principal points.
  double baseline = 0.001;     ///< As a share.
  double focal = 0.001;        ///< As a share.
};

struct StereoCalibration {
  cv::Size size;  ///< Of one eye's image.
  Eye left, right;
  double baseline_mm = 0;
  CalibrationSigma sigma;
  /// The left and right cameras of the images that the camera's own driver rectifies, where the file tells.
  std::optional<std::array<RectifiedCamera, 2>> driver_rectified;

  /// Reads a ZED factory file, two ROS camera_info files, or one or two OpenCV files. `image_size` selects a ZED's
  /// mode, and stands in where the files give no size. Throws InputError, naming the file and the key.
  static StereoCalibration load(const std::vector<std::filesystem::path>& files,
                                std::optional<cv::Size> image_size = {});
  /// As `load`, from memory.
  static StereoCalibration parse(const std::vector<CalibrationText>& files, std::optional<cv::Size> image_size = {});
  /// Rectifies two cameras, given that a point p of the left one's frame is `rotation * p + translation_mm` in the
  /// right.
  static StereoCalibration from_extrinsics(cv::Size size, const RawCamera& left, const RawCamera& right,
                                           const cv::Matx33d& rotation, const cv::Vec3d& translation_mm);

  /// The calibration of images that the camera's driver has rectified already, whose frame is the rectified left
  /// camera's. Throws InputError if the file does not tell how they were rectified.
  StereoCalibration for_rectified_images() const;

  /// Writes an OpenCV file: XML or JSON by its extension, and otherwise YAML.
  void save(const std::filesystem::path& file) const;
  /// Throws InputError if the values cannot be those of a side-by-side pair.
  void check() const;

  /// Disparity is the left column minus the right, and depth is along the rectified optical axis.
  double disparity_px(double depth_mm) const {
    return left.rectified.fx * baseline_mm / depth_mm + left.rectified.cx - right.rectified.cx;
  }
  double depth_mm(double disparity_px) const {
    return left.rectified.fx * baseline_mm / (disparity_px - left.rectified.cx + right.rectified.cx);
  }
};

}  // namespace floret
