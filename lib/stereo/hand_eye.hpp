#pragma once

#include <floret/rig.hpp>

#include "stereo/point_pairs.hpp"

namespace floret::stereo {

struct HandEyeSummary {
  Arm arm;                              ///< The rig's, with the fitted axes, home, rail axis and σ.
  std::vector<cv::Vec3d> residuals_mm;  ///< Fitted less measured, for each pair.
  double rms_mm = 0;
};

/// Least squares for arm = R·camera + home + rail·axis, where R may be a reflection. Throws InputError if the points
/// cannot decide it, or if one is far from the fit.
HandEyeSummary calibrate_hand_eye(const Rig& rig, const std::vector<PointPair>& pairs);

}  // namespace floret::stereo
