#pragma once

#include <string>

#include "stereo/landmarks.hpp"
#include "stereo/viewpoint.hpp"

namespace floret::stereo {

/// What one frame shows of whether the calibration fits it.
struct EyeCheck {
  Viewpoint viewpoint;
  double row_error_px = 0;    ///< Where the rows are worst, before they are corrected.
  double row_misfit_px = 0;   ///< What the correction leaves.
  std::string misfit;         ///< Why the frame cannot be measured; empty if it can.
  bool is_unrelated = false;  ///< The misfit is that the right eye shows nothing of the left one's view.
};

/// Grows the landmarks as it needs. A frame with too little texture to tell passes. Throws InputError for swapped eyes.
EyeCheck check_eyes(const StereoCamera& camera, Landmarks& landmarks);

}  // namespace floret::stereo
