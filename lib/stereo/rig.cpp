#include <floret/rig.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/geometry.hpp"
#include "stereo/rig_file.hpp"

namespace floret {
namespace {

double pulses_per_mm(const RailGeometry& rail) { return double(rail.steps_per_turn) * rail.microsteps / rail.lead_mm; }

/// Rounded down, so that a stop at the far limit is never a pulse beyond it.
long last_pulse(const RailGeometry& rail) {
  constexpr double rounding_pulses = 1e-6;
  return static_cast<long>(rail.travel_mm * pulses_per_mm(rail) + rounding_pulses);
}

}  // namespace

double RailGeometry::position_mm(long pulses) const {
  if (pulses < 0 || pulses > last_pulse(*this))
    reject("{} pulses is outside the rail's travel of 0 to {} ({} mm)", pulses, last_pulse(*this), travel_mm);
  return static_cast<double>(pulses) / pulses_per_mm(*this);
}

long RailGeometry::pulses(double position_mm) const {
  if (!(position_mm >= 0 && position_mm <= travel_mm))
    reject("a stop at {} mm is outside the rail's travel of 0 to {} mm", position_mm, travel_mm);
  return std::min(std::lround(position_mm * pulses_per_mm(*this)), last_pulse(*this));
}

bool Arm::reaches(const cv::Vec3d& arm_mm) const {
  return std::ranges::all_of(std::array{0, 1, 2},
                             [&](int i) { return arm_mm[i] >= reach_min_mm[i] && arm_mm[i] <= reach_max_mm[i]; });
}

bool Rig::picks(int class_id) const { return pick.empty() || class_id < 0 || std::ranges::count(pick, class_id) != 0; }

Rig Rig::for_rectified_images() const {
  Rig result = *this;
  result.camera = camera.for_rectified_images();
  result.arm.arm_from_camera = arm.arm_from_camera * camera.left.rectified_from_raw.t();
  return result;
}

void Rig::check() const {
  camera.check();
  Rig copy = *this;
  stereo::rig_settings(copy).check();
  if (locate.near_mm >= locate.far_mm)
    reject("the range is {} to {} mm; the near end must come first", locate.near_mm, locate.far_mm);
  if (camera.disparity_px(locate.far_mm) >= camera.size.width)
    reject("the two eyes share no view within {} mm; ranges are in millimetres", locate.far_mm);
  if (rail.stops_mm.empty()) reject("rail.stops_mm is empty; a fixed camera has [0]");
  for (const double stop_mm : rail.stops_mm) rail.pulses(stop_mm);
  if (can.ack_timeout_s && !can.cycle_frames) reject("can.ack_timeout_s needs can.cycle_frames");
  constexpr int later_ids = 4;
  for (const int last_id : {0x7FF, 0x1FFFFFFF})
    if (can.cycle_frames && can_id <= last_id && can_id + later_ids > last_id)
      reject("can_id is 0x{:X}, but the {} after it are needed too, and must not pass 0x{:X}", can_id, later_ids,
             last_id);
  if (!stereo::is_orthogonal(arm.arm_from_camera))
    reject("arm.arm_from_camera is not orthogonal; give at least four decimals");
  if (std::abs(cv::norm(arm.rail_axis) - 1) > stereo::unit_tolerance) reject("arm.rail_axis must have length 1");
  for (const int i : {0, 1, 2})
    if (arm.reach_min_mm[i] >= arm.reach_max_mm[i])
      reject("arm.reach_min_mm must be below arm.reach_max_mm on each axis");
}

}  // namespace floret
