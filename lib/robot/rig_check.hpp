#pragma once

#include "robot/arm_link.hpp"
#include "stereo/stereo_camera.hpp"

namespace floret::robot {

/// One pass over a rig's stops.
struct RigTrial {
  bool has_rail = false;
  std::vector<StereoFrame> frames;       ///< Up to the fault, if there was one.
  std::optional<RigFault> device_fault;  ///< Of the rail, the camera or the bus.
};

/// Stricter than a cycle: what a cycle would correct fails here. `arm` may be null.
std::vector<RigCheck> judge_rig(const stereo::StereoCamera& camera, const RigTrial& trial, ArmLink* arm);

}  // namespace floret::robot
