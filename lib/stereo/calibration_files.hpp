#pragma once

#include "core/error.hpp"
#include "stereo/fields.hpp"

namespace floret {

/// Puts the file's name before the message of a check that does not know it.
template <class Work>
auto naming(const std::string& origin, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", origin, error.what());
  }
}

/// Decides the format from the keys.
StereoCalibration read_calibration(std::vector<CalibrationFields> files, std::optional<cv::Size> image_size);

/// The image_width and image_height, if the file has either.
std::optional<cv::Size> stated_size(const CalibrationFields& fields);

/// An object with the keys of an OpenCV file, each matrix as a flat list.
Json calibration_json(const StereoCalibration& calibration);

}  // namespace floret
