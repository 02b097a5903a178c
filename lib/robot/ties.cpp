#include "robot/ties.hpp"

#include <algorithm>

#include "robot/fault.hpp"

namespace floret::robot {
namespace {

/// Landmarks are followed until this many are found again.
constexpr std::size_t wanted_ties = 12;
/// Or this many, if those do not all move with the rail.
constexpr std::size_t doubtful_ties = 40;
/// With fewer in view, a healthy rig may find none.
constexpr int least_expected_ties = 30;
/// Chance gives one or two that agree.
constexpr std::size_t least_agreeing_ties = 4;
/// A slip or a turn between the eyes is not yet known when ties are compared, and moves them by this much.
constexpr double agreement_px = 4;
/// Wind moves some of the scene, but a slip moves all of it.
constexpr double least_slipped_share = 0.7;
/// On a windy day, perhaps only the ground moves with the rail.
constexpr double least_still_share = 0.25;
constexpr double most_slip_mm = 20;

/// Where a landmark is sought: as if the rail had moved `step_mm`, give or take `reach_mm`.
struct Search {
  double step_mm = 0, reach_mm = 0;
  int margin_px = 2;
  std::size_t wanted = wanted_ties;
};

struct FollowedLandmark {
  Tie tie;
  double moved_mm = 0;   ///< How far it says that the camera went along the rail,
  double aside_mm = 0;   ///< and across it.
  double px_per_mm = 0;  ///< How quickly it moves.
};

struct Followed {
  int expected = 0;  ///< How many should have been in view.
  std::vector<FollowedLandmark> found;
};

cv::Point2d pixel_of(const cv::Vec3d& column_row_disparity) {
  return {column_row_disparity[0], column_row_disparity[1]};
}

Followed follow(const stereo::StereoCamera& camera, stereo::Landmarks& from, const stereo::Landmarks& to,
                const Search& search) {
  constexpr double least_px_per_mm = 0.05;  // the far background, and what lies straight along the rail
  const cv::Vec3d axis = rail_axis_in_camera(camera.rig);
  const cv::Size size = camera.rig.camera.size;
  const cv::Rect2d inside(stereo::Patch::margin, stereo::Patch::margin, size.width - 2 * stereo::Patch::margin,
                          size.height - 2 * stereo::Patch::margin);
  Followed followed;
  for (std::size_t i = 0; followed.found.size() < search.wanted && from.grow_to(i + 1); ++i) {
    const stereo::Landmark& landmark = from.found()[i];
    const CameraShift shift(camera, landmark.sighting, search.step_mm * axis);
    const cv::Point2d pixel = pixel_of(shift.after_px);
    const cv::Point2d px_per_mm = pixel_of(shift.per_shift_mm * axis);
    const bool right_eye_sees = !to.frame().depth_mm.empty() || pixel.x - shift.after_px[2] > stereo::Patch::margin;
    if (!shift.is_in_front || !inside.contains(pixel) || !right_eye_sees || cv::norm(px_per_mm) < least_px_per_mm)
      continue;
    ++followed.expected;

    const cv::Point reach{cvCeil(std::abs(px_per_mm.x) * search.reach_mm - 0.5) + search.margin_px,
                          cvCeil(std::abs(px_per_mm.y) * search.reach_mm - 0.5) + search.margin_px};
    const cv::Rect places(cv::Point(pixel) - reach, cv::Point(pixel) + reach + cv::Point{1, 1});
    const stereo::PatchMatch match = landmark.patch.find(camera.left_of(to.frame()), places);
    followed.expected -= match.repeats;
    const auto sighting = match.pixel ? to.sight(landmark.patch, *match.pixel, shift.after_px[2]) : std::nullopt;
    if (!sighting) continue;
    const cv::Point2d excess_px = (sighting->pixel - pixel) / px_per_mm.dot(px_per_mm);
    followed.found.push_back({{landmark.sighting, *sighting},
                              search.step_mm + excess_px.dot(px_per_mm),
                              excess_px.cross(px_per_mm),
                              cv::norm(px_per_mm)});
  }
  return followed;
}

std::vector<FollowedLandmark> agreeing_with(const Followed& followed, double moved_mm, double within_px) {
  std::vector<FollowedLandmark> agreeing;
  for (const FollowedLandmark& one : followed.found)
    if (std::abs(one.moved_mm - moved_mm) * one.px_per_mm <= within_px) agreeing.push_back(one);
  return agreeing;
}

/// The middle one of the largest group that agree, if that is enough of them to believe.
std::optional<FollowedLandmark> consensus_of(const Followed& followed, double least_share) {
  std::vector<FollowedLandmark> best;
  for (const FollowedLandmark& one : followed.found)
    if (auto group = agreeing_with(followed, one.moved_mm, agreement_px); group.size() > best.size()) best = group;
  if (best.size() < least_agreeing_ties || best.size() < least_share * followed.found.size()) return std::nullopt;
  std::ranges::sort(best, {}, &FollowedLandmark::moved_mm);
  return best[best.size() / 2];
}

[[noreturn]] void withhold_stalled(int stop, double step_mm) {
  withhold(Fault::stalled,
           "the view at stop {} is that of stop {}, though the rail should have moved {:.1f} mm: is the carriage "
           "jammed, its motor off, or the camera giving old frames?",
           stop, stop - 1, std::abs(step_mm));
}

/// Searches far along the rail and beside it for what the camera really did.
[[noreturn]] void withhold_broken_link(const stereo::StereoCamera& camera, stereo::Landmarks& from,
                                       const stereo::Landmarks& to, int stop, double step_mm) {
  constexpr double most_steps = 3;
  constexpr int wide_margin_px = 40;
  constexpr double still_mm = 1;
  const Search everywhere{0, most_steps * std::abs(step_mm) + most_slip_mm, wide_margin_px, doubtful_ties};
  const std::optional<FollowedLandmark> moved = consensus_of(follow(camera, from, to, everywhere), 0.5);
  if (!moved)
    withhold(Fault::out_of_step,
             "the frames of stops {} and {} do not show the same scene: is a frame late or missing, did the robot or "
             "the plants move, or are rail.lead_mm, rail.microsteps or arm.rail_axis far off?",
             stop - 1, stop);
  if (std::abs(moved->moved_mm) < still_mm) withhold_stalled(stop, step_mm);
  if (moved->moved_mm * step_mm < 0)
    withhold(Fault::rail_direction,
             "from stop {} to stop {} the camera moved {:.1f} mm backwards: is the motor or arm.rail_axis reversed, or "
             "are the frames in the wrong order?",
             stop - 1, stop, std::abs(moved->moved_mm));
  if (std::abs(moved->moved_mm - step_mm) < std::abs(moved->aside_mm))
    withhold(Fault::rail_direction,
             "from stop {} to stop {} the camera moved {:.1f} mm beside the rail's axis: has it turned on its mount "
             "since `floret calibrate hand-eye`?",
             stop - 1, stop, std::abs(moved->aside_mm));
  withhold(Fault::rail_scale,
           "from stop {} to stop {} the camera moved {:.1f} mm, where it should have moved {:.1f}: is a frame missing, "
           "did the motor lose steps, are rail.lead_mm or rail.microsteps wrong, or have the eyes turned?",
           stop - 1, stop, std::abs(moved->moved_mm), std::abs(step_mm));
}

}  // namespace

CameraShift::CameraShift(const stereo::StereoCamera& camera, const stereo::Sighting& before,
                         const cv::Vec3d& shift_mm) {
  constexpr double least_depth_share = 0.3;  // nearer than this, a patch has grown past knowing
  const RectifiedCamera& left = camera.rig.camera.left.rectified;
  const double aspect = left.fy / left.fx;
  const cv::Vec3d origin_px{left.cx, left.cy, camera.far_disparity_px()};
  const cv::Vec3d before_px = cv::Vec3d{before.pixel.x, before.pixel.y, before.disparity_px} - origin_px;
  const double px_per_mm = before_px[2] / camera.rig.camera.baseline_mm;
  const double depth_share = 1 - shift_mm[2] * px_per_mm / left.fx;
  is_in_front = depth_share > least_depth_share;
  const cv::Vec3d moved_px = (before_px - px_per_mm * cv::Vec3d{shift_mm[0], aspect * shift_mm[1], 0}) / depth_share;
  after_px = moved_px + origin_px;
  const cv::Matx33d slopes =
      cv::Matx33d{-1, 0, moved_px[0] / left.fx, 0, -aspect, moved_px[1] / left.fx, 0, 0, moved_px[2] / left.fx} *
      (1 / depth_share);
  per_shift_mm = slopes * px_per_mm;
  per_disparity_px = slopes * shift_mm / camera.rig.camera.baseline_mm + cv::Vec3d{0, 0, 1 / depth_share};
}

cv::Vec3d rail_axis_in_camera(const Rig& rig) {
  return rig.camera.left.rectified_from_raw * rig.arm.arm_from_camera.t() * rig.arm.rail_axis;
}

Link link_stops(const stereo::StereoCamera& camera, stereo::Landmarks& from, const stereo::Landmarks& to, int stop,
                double step_mm) {
  Search search{step_mm, most_slip_mm};
  Followed followed = follow(camera, from, to, search);
  const auto is_on_time = [&](double least_share) {
    const std::size_t count = agreeing_with(followed, step_mm, agreement_px).size();
    return count >= least_agreeing_ties && count >= least_share * followed.found.size();
  };
  if (!is_on_time(least_slipped_share)) {
    search.wanted = doubtful_ties;
    followed = follow(camera, from, to, search);
  }
  Link link;
  if (!is_on_time(least_still_share)) {
    const std::optional<FollowedLandmark> slipped = consensus_of(followed, least_slipped_share);
    if (!slipped && followed.expected < least_expected_ties) {
      // Stops that share no view must at least not show the same one.
      if (step_mm != 0 && consensus_of(follow(camera, from, to, {}), 0.5)) withhold_stalled(stop, step_mm);
      return {};
    }
    if (!slipped || std::abs(slipped->moved_mm - step_mm) > std::abs(step_mm) / 2)
      withhold_broken_link(camera, from, to, stop, step_mm);
    link.slip_mm = slipped->moved_mm - step_mm;
  }
  for (const FollowedLandmark& one : agreeing_with(followed, step_mm + link.slip_mm, 2 * agreement_px))
    link.ties.push_back(one.tie);
  return link;
}

}  // namespace floret::robot
