#include "robot/rig_check.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "robot/cycle_check.hpp"

namespace floret::robot {
namespace {

/// A sharp lens gives 0.5 to 1 px. At this, a disparity's error has grown by over half.
constexpr double most_blur_px = 2;

std::vector<cv::Mat> eyes_of(const StereoFrame& frame) {
  if (frame.depth_mm.empty()) return {frame.raw_left, frame.raw_right};
  return {frame.raw_left};
}

RigCheck judge_exposure(const std::vector<StereoFrame>& frames) {
  if (frames.empty()) return {"exposure", {}, "there is no frame"};
  std::vector<int> medians;
  for (std::size_t stop = 0; stop < frames.size(); ++stop) {
    const std::vector<cv::Mat> eyes = eyes_of(frames[stop]);
    for (std::size_t eye = 0; eye < eyes.size(); ++eye) {
      const ImageSample sample(eyes[eye]);
      if (const std::string fault = sample.exposure_fault(); !fault.empty())
        return {"exposure", false,
                fmt::format("at stop {}, the {} image {}", stop, eye == 0 ? "left" : "right", fault)};
      medians.push_back(sample.level(0.5));
    }
  }
  const auto [least, most] = std::ranges::minmax(medians);
  return {"exposure", true, fmt::format("median levels of {} to {}, of 255", least, most)};
}

RigCheck judge_focus(const std::vector<StereoFrame>& frames) {
  if (frames.empty()) return {"focus", {}, "there is no frame"};
  std::vector<double> sharpest_px(eyes_of(frames[0]).size(), INFINITY);
  for (const StereoFrame& frame : frames)
    for (std::size_t eye = 0; eye < sharpest_px.size(); ++eye)
      sharpest_px[eye] = std::min(sharpest_px[eye], blur_px(eyes_of(frame)[eye]).value_or(INFINITY));
  const double worst_px = std::ranges::max(sharpest_px);
  if (std::isinf(worst_px)) return {"focus", false, "an eye shows no edge at any stop"};
  return {"focus", worst_px <= most_blur_px,
          fmt::format("edges are blurred by {:.1f} px (left first); the limit is {}", fmt::join(sharpest_px, " and "),
                      most_blur_px)};
}

RigCheck judge_by_notes(std::string name, const std::vector<std::string>& notes, std::string otherwise) {
  return {std::move(name), notes.empty(),
          notes.empty() ? std::move(otherwise) : fmt::to_string(fmt::join(notes, "; "))};
}

/// The eyes' alignment, and the view's motion against the rail's direction and scale.
std::array<RigCheck, 2> judge_geometry(const stereo::StereoCamera& camera, const RigTrial& trial) {
  std::array<RigCheck, 2> checks{{{"alignment", {}, "the frames are unfit"}, {"motion", {}, "the frames are unfit"}}};
  const RailGeometry& rail = camera.rig.rail;
  if (trial.frames.size() < rail.stops_mm.size()) return checks;
  RigFit fit;
  try {
    CycleCheck check(camera);
    for (std::size_t stop = 0; stop < trial.frames.size(); ++stop)
      check.add_stop(trial.frames[stop], {}, rail.position_mm(rail.pulses(rail.stops_mm[stop])));
    fit = check.finish();
  } catch (const RigFault& fault) {
    if (fault.cause() == Fault::exposure) return checks;
    const bool is_of_eyes = fault.cause() == Fault::calibration || fault.cause() == Fault::eyes_differ;
    RigCheck& failed = checks.at(is_of_eyes ? 0 : 1);
    failed = {failed.name, false, fault.what()};
    return checks;
  }

  std::string aligned = fmt::format("rows within {:.2f} px", fit.row_error_px);
  const bool has_links = fit.unlinked_stops.size() + 1 < rail.stops_mm.size();
  if (has_links) aligned += fmt::format(", and a turn of {:.3f}° between the eyes", std::abs(fit.turn_deg));
  checks[0] = judge_by_notes("alignment", fit.eye_notes, aligned);
  checks[1] = judge_by_notes("motion", fit.rail_notes,
                             fmt::format("the rail's direction is right to {:.2f}°, and its scale to {:.2f}%",
                                         fit.axis_error_deg, 100 * std::abs(fit.scale_error)));
  if (!has_links)
    checks[1] = {"motion", {}, "no two stops share a view with texture"};
  else if (!fit.unlinked_stops.empty())
    checks[1].detail += fmt::format("; the move to stop {} could not be checked", fmt::join(fit.unlinked_stops, ", "));
  return checks;
}

RigCheck judge_bus(const Rig& rig, ArmLink* arm) {
  if (!arm) return {"bus", {}, "none is given"};
  try {
    arm->test();
  } catch (const RigFault& fault) {
    return {"bus", false, fault.what()};
  }
  if (rig.can.cycle_frames) return {"bus", true, "it took a heartbeat, and no other node used floret's identifiers"};
  return {"bus", {}, "no other node used can_id; without can.cycle_frames there is no harmless frame to send"};
}

}  // namespace

std::vector<RigCheck> judge_rig(const stereo::StereoCamera& camera, const RigTrial& trial, ArmLink* arm) {
  RigCheck rail{"rail", true, "it homed and reached every stop"};
  RigCheck frames{"camera", true, fmt::format("it gave {} frames", trial.frames.size())};
  if (trial.device_fault) {
    rail = {"rail", {}, "the pass ended early"};
    if (trial.frames.empty()) frames = {"camera", {}, "the pass ended early"};
    if (trial.device_fault->cause() == Fault::rail) rail = {"rail", false, trial.device_fault->what()};
    if (trial.device_fault->cause() == Fault::camera) frames = {"camera", false, trial.device_fault->what()};
  }
  if (!trial.has_rail && rail.passed != false) rail = {"rail", {}, "none is given"};
  const auto [alignment, motion] = judge_geometry(camera, trial);
  return {rail,      frames, judge_exposure(trial.frames), judge_focus(trial.frames),
          alignment, motion, judge_bus(camera.rig, arm)};
}

}  // namespace floret::robot
