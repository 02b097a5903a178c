#pragma once

#include <opencv2/core/matx.hpp>

#include <string>
#include <vector>

namespace floret::stereo {

/// One point, as the camera located it and as the arm touched it.
struct PointPair {
  cv::Vec3d camera_mm, arm_mm;
  long rail_pulses = 0;
  std::string origin;  ///< "file:line"
};

/// Reads a table with the columns camera_x_mm … camera_z_mm, arm_x_mm … arm_z_mm and, with a rail, rail_pulses. Commas,
/// semicolons, tabs or spaces part them, and other columns are ignored.
std::vector<PointPair> parse_point_pairs(std::string_view text, const std::string& origin);

}  // namespace floret::stereo
