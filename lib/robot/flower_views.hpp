#pragma once

#include <floret/locator.hpp>

namespace floret::robot {

/// A measured target, as fusion needs it. Vectors are in the arm's frame.
struct FlowerView {
  Target target;
  int stop = 0;
  double radius_mm = 0;
  cv::Vec3d ray;           ///< From the camera, of length 1.
  cv::Vec3d own_sigma_mm;  ///< Without the errors that all views share, such as the calibration's.
  double doubt_mm = 0;     ///< What the signs of a poor box have added to that, across the ray.
};

/// The measured targets of all stops. The σ of each grows with the signs that its box is not centred on a whole flower,
/// as when the flower is half hidden or the box spans two. Those signs are judged against the cycle's other boxes, so
/// they hold for any crop and any detector.
std::vector<FlowerView> weigh_views(const Rig& rig, const std::vector<std::vector<Target>>& stops);

/// Adds an independent error, given in the camera's frame and in the arm's.
void add_sigma(Target& target, const cv::Vec3d& camera_sigma_mm, const cv::Vec3d& arm_sigma_mm);

}  // namespace floret::robot
