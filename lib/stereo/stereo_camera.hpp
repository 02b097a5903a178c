#pragma once

#include <floret/locator.hpp>

#include "stereo/patch.hpp"

namespace floret::stereo {

/// A rig with the tables that rectify its eyes.
struct StereoCamera {
  explicit StereoCamera(Rig checked)
      : rig(std::move(checked)), left(rig.camera.left, rig.camera.size), right(rig.camera.right, rig.camera.size) {}

  EyeImage left_of(const StereoFrame& frame) const { return {left, frame.raw_left}; }
  EyeImage right_of(const StereoFrame& frame) const { return {right, frame.raw_right}; }
  /// The disparity of a point at infinity, which is not zero where the principal points differ.
  double far_disparity_px() const { return rig.camera.left.rectified.cx - rig.camera.right.rectified.cx; }

  Rig rig;
  Rectifier left, right;
};

}  // namespace floret::stereo
