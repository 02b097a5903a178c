#pragma once

#include "robot/image_quality.hpp"
#include "robot/rig_fit.hpp"

namespace floret::robot {

/// Tests a cycle's frames as they come, against each other and against the rail.
class CycleCheck {
 public:
  /// The camera must outlive it.
  explicit CycleCheck(const stereo::StereoCamera& camera) : camera_(camera) {}

  void begin_cycle();
  /// Throws RigFault if the frame is unusable or stale, or its view did not move with the rail.
  void add_stop(const StereoFrame& frame, const std::vector<Detection>& detections, double rail_mm);
  /// Throws RigFault as fit_rig does.
  RigFit finish() const { return fit_rig(camera_, stops_mm_, landmarks_, links_); }

 private:
  void check_eye(const cv::Mat& image, std::size_t eye);

  const stereo::StereoCamera& camera_;
  std::array<std::optional<ImageSample>, 2> last_images_;  ///< These outlast a cycle.
  std::vector<double> stops_mm_;
  std::deque<stereo::Landmarks> landmarks_;
  std::vector<Link> links_;
};

}  // namespace floret::robot
