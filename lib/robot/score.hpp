#pragma once

#include <floret/scan.hpp>

#include <string>

#include "robot/truth.hpp"

namespace floret::robot {

/// A row of the MSDP-Net paper's Table 5.
struct PositionScore {
  int flowers = 0, located = 0;  ///< Those that count, and those of them that got a point within the tolerance.
  int sent = 0, wrong = 0;  ///< A point is wrong if it is beyond the tolerance, a repeat, or of a class not picked.
  std::vector<cv::Vec3d> errors_mm, sigmas_mm;  ///< Of the points that belong to the flowers that count.

  cv::Vec3d mean_error_mm() const;
  /// The share of those errors, axis by axis, that lie within twice their σ.
  double within_two_sigma() const;
};

/// Adds a cycle's flowers. A true flower counts if the rig picks and reaches it, and from some stop both eyes see 70%.
void score_cycle(const Rig& rig, const std::vector<Flower>& flowers, const Truth& truth, int cycle,
                 PositionScore& score);

/// What a camera that stayed at the stop nearest the middle of the rail would have found.
std::vector<Flower> fixed_camera_flowers(const Rig& rig, const std::vector<std::vector<Target>>& stops);

/// Against a list with one {"camera_mm", "disparity_px"} for each target; the disparities are optional.
struct FrameScore {
  PositionScore positions;
  std::vector<double> disparity_errors_px;  ///< Unsigned, of the targets that are ok; ascending.
};
FrameScore score_frame(const Rig& rig, const std::vector<Target>& targets, const Json& truth,
                       const std::string& origin);

Json to_json(const PositionScore& score);
std::string score_table(const Rig& rig, const std::vector<std::pair<std::string, PositionScore>>& scores);

}  // namespace floret::robot
