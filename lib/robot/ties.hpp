#pragma once

#include "stereo/landmarks.hpp"

namespace floret::robot {

/// A landmark that two stops both see. The rail between them is a second baseline, whose length is known.
struct Tie {
  stereo::Sighting from, to;
};

/// How the view moves when the camera does.
class CameraShift {
 public:
  /// `shift_mm` is in the rectified left camera's frame.
  CameraShift(const stereo::StereoCamera& camera, const stereo::Sighting& before, const cv::Vec3d& shift_mm);

  /// Column, row and disparity afterwards.
  cv::Vec3d after_px;
  /// How those change with `shift_mm`, and with the disparity before.
  cv::Matx33d per_shift_mm;
  cv::Vec3d per_disparity_px;
  bool is_in_front = false;
};

/// The rail's direction in the rectified left camera's frame.
cv::Vec3d rail_axis_in_camera(const Rig& rig);

/// What joins one stop to the next.
struct Link {
  std::vector<Tie> ties;  ///< Empty if the stops share too little of their view to tell.
  double slip_mm = 0;     ///< Roughly how much further the carriage went than it should.
};

/// Follows the landmarks of the stop before `stop` into it. Throws RigFault if they did not move as the rail should
/// have.
Link link_stops(const stereo::StereoCamera& camera, stereo::Landmarks& from, const stereo::Landmarks& to, int stop,
                double step_mm);

}  // namespace floret::robot
