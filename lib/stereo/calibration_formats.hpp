#pragma once

#include "stereo/calibration_files.hpp"

// The readers and writers behind calibration_files.hpp, one source file for each maker's format.

namespace floret::stereo {

bool is_zed_file(const CalibrationFields& fields);
StereoCalibration read_zed(const CalibrationFields& fields, std::optional<cv::Size> size);

bool is_ros_file(const CalibrationFields& fields);
StereoCalibration read_ros(const std::vector<CalibrationFields>& files, UnnamedLens lens);
/// {"left": …, "right": …}, each with the keys of a camera_info file.
Json ros_json(const StereoCalibration& calibration);

StereoCalibration read_opencv(const CalibrationFields& fields, std::optional<cv::Size> image_size, UnnamedLens lens);
/// An object with the keys of an OpenCV file, each matrix as a flat list.
Json opencv_json(const StereoCalibration& calibration);

/// From the matrix and the coefficients under these keys, and distortion_model.
RawCamera read_raw_camera(const CalibrationFields& fields, std::string_view matrix, std::string_view distortion,
                          UnnamedLens lens);
/// The name under which read_raw_camera reads it back.
std::string distortion_model_of(const RawCamera& camera);

inline RectifiedCamera projected_camera(const cv::Matx34d& projection) {
  return {projection(0, 0), projection(1, 1), projection(0, 2), projection(1, 2)};
}

/// The keys of a calibration's uncertainty, in any format, with the fields that hold it.
inline std::array<std::pair<const char*, double*>, 3> sigma_keys(CalibrationSigma& sigma) {
  return {{{"sigma_disparity_px", &sigma.disparity_px},
           {"sigma_baseline", &sigma.baseline},
           {"sigma_focal", &sigma.focal}}};
}

}  // namespace floret::stereo
