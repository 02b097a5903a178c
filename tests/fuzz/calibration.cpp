#include <floret/calibration.hpp>

#include <spdlog/spdlog.h>

#include <cmath>

#include "fuzz/bytes.hpp"

/// A form feed parts the input into two files, as a ROS calibration needs.
void floret::fuzz::test_bytes(std::string_view bytes) {
  spdlog::set_level(spdlog::level::off);
  const std::size_t feed = bytes.find('\f');
  std::vector<floret::CalibrationText> files{{"first", std::string(bytes.substr(0, feed))}};
  if (feed != std::string_view::npos) files.push_back({"second", std::string(bytes.substr(feed + 1))});
  const floret::StereoCalibration calibration = floret::StereoCalibration::parse(files, cv::Size{1280, 720});
  floret::fuzz::require(calibration.baseline_mm > 0 && std::isfinite(calibration.disparity_px(1000)));
}
