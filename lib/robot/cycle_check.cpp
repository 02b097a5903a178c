#include "robot/cycle_check.hpp"

#include "robot/fault.hpp"
#include "stereo/eye_check.hpp"

namespace floret::robot {

void CycleCheck::begin_cycle() {
  stops_mm_.clear();
  landmarks_.clear();
  links_.clear();
}

void CycleCheck::add_stop(const StereoFrame& frame, const std::vector<Detection>& detections, double rail_mm) {
  const int stop = static_cast<int>(stops_mm_.size());
  check_eye(frame.raw_left, 0);
  if (frame.depth_mm.empty()) check_eye(frame.raw_right, 1);

  stereo::Landmarks& landmarks = landmarks_.emplace_back(camera_, frame, detections);
  const stereo::EyeCheck eyes = stereo::check_eyes(camera_, landmarks);
  if (!eyes.misfit.empty())
    withhold(eyes.is_unrelated ? Fault::eyes_differ : Fault::calibration, "at stop {}, {}", stop, eyes.misfit);

  if (stop > 0 && camera_.rig.checks.motion)
    links_.push_back(link_stops(camera_, landmarks_[stop - 1], landmarks, stop, rail_mm - stops_mm_.back()));
  else if (stop > 0)
    links_.emplace_back();
  stops_mm_.push_back(rail_mm);
}

void CycleCheck::check_eye(const cv::Mat& image, std::size_t eye) {
  const char* name = eye == 0 ? "left" : "right";
  const ImageSample sample(image);
  const bool repeats = std::exchange(last_images_.at(eye), sample) == sample;
  if (const std::string fault = sample.exposure_fault(); !fault.empty())
    withhold(Fault::exposure, "at stop {}, the {} image {}", stops_mm_.size(), name, fault);
  if (repeats && camera_.rig.checks.frozen_frames)
    withhold(Fault::frozen, "at stop {}, the {} image is the very same as the one before: has the camera frozen?",
             stops_mm_.size(), name);
}

}  // namespace floret::robot
