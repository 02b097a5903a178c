#pragma once

#include <string>

#include "robot/ties.hpp"
#include "stereo/viewpoint.hpp"

namespace floret::robot {

/// What a cycle's images show of the rig.
struct RigFit {
  std::vector<stereo::Viewpoint> viewpoints;       ///< One for each stop.
  std::vector<std::string> eye_notes, rail_notes;  ///< What is off, and was corrected or allowed for.
  std::vector<int> unlinked_stops;                 ///< Those that share too little with the stop before.
  double row_error_px = 0;                         ///< Where the rows are worst.
  double turn_deg = 0;                             ///< Between the eyes, about the vertical.
  double scale_error = 0;                          ///< The baseline's excess over the rail's, as a share.
  double axis_error_deg = 0;                       ///< Between the camera's motion and the rig's rail_axis.
};

/// One adjustment of all the rows and ties. `links[i]` joins stop i to stop i + 1. Throws RigFault where something is
/// off by more than the arm's tolerance, and the images cannot say what.
RigFit fit_rig(const stereo::StereoCamera& camera, const std::vector<double>& stops_mm,
               const std::deque<stereo::Landmarks>& landmarks, const std::vector<Link>& links);

}  // namespace floret::robot
