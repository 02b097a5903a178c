#pragma once

#include "stereo/fields.hpp"

namespace floret::stereo {

/// What four distortion coefficients mean in a file that names no distortion_model. They may be a fisheye's.
enum class UnnamedLens { refused, pinhole };

std::vector<CalibrationFields> read_calibration_fields(const std::vector<fs::path>& files);

/// Decides the format from the keys.
StereoCalibration read_calibration(const std::vector<CalibrationFields>& files, std::optional<cv::Size> image_size,
                                   UnnamedLens lens = UnnamedLens::refused);

/// The image_width and image_height, if the file has either.
std::optional<cv::Size> stated_size(const CalibrationFields& fields);

/// Takes those of the uncertainty's keys that the file has.
void read_sigma(const CalibrationFields& fields, StereoCalibration& calibration);

/// For a rig file: OpenCV's keys, or ROS's where the rectification is not floret's own and so must be kept.
Json calibration_json(const StereoCalibration& calibration);

}  // namespace floret::stereo
