#include "stereo/eye_check.hpp"

#include "core/error.hpp"
#include "stereo/eye_model.hpp"

namespace floret::stereo {
namespace {

constexpr std::size_t usual_landmarks = 20;
/// Fewer cannot outvote a false match.
constexpr std::size_t least_landmarks = 8;
/// In dense foliage four patches of five span several depths and fit nowhere. Chance fits one in a hundred.
constexpr double least_matched_share = 0.05;
/// A good calibration leaves 0.1 to 0.3 px, and another lens's leaves several.
constexpr double most_row_misfit_px = 0.6;

// A frame that fails is searched again, more widely, for the cause.
constexpr std::size_t thorough_landmarks = 80;
constexpr int thorough_row_reach_px = 24;

bool mostly_unmatched(const Landmarks& landmarks) {
  const int textured = landmarks.matched() + landmarks.unmatched();
  return landmarks.unmatched() >= 2 * int{least_landmarks} && landmarks.matched() < least_matched_share * textured;
}

EyeCheck fit_rows(const StereoCamera& camera, const Landmarks& landmarks) {
  Adjustment adjustment;
  EyeModel model(camera, adjustment, 1);
  if (landmarks.found().size() >= least_landmarks)
    for (const Landmark& landmark : landmarks.found()) model.observe_row(0, landmark.sighting);
  model.solve();
  EyeCheck check{model.viewpoint(0), model.worst_row_error_px(), model.row_misfit_px()};
  if (check.row_misfit_px > most_row_misfit_px)
    check.misfit = fmt::format(
        "the calibration does not fit these images: their rows do not agree, by {:.1f} px that no small turn explains. "
        "The frames may be rectified already (--rectified), or the calibration may be for another camera, resolution "
        "or distortion_model",
        check.row_misfit_px);
  else if (check.row_error_px > most_eye_shift_px)
    check.misfit = fmt::format(
        "the calibration does not fit these images: their rows do not agree, by up to {:.1f} px. If the frames are "
        "rectified already, say so (--rectified); otherwise calibrate the camera again",
        check.row_error_px);
  return check;
}

}  // namespace

EyeCheck check_eyes(const StereoCamera& camera, Landmarks& landmarks) {
  landmarks.grow_to(usual_landmarks);
  EyeCheck quick = fit_rows(camera, landmarks);
  if (quick.misfit.empty() && !mostly_unmatched(landmarks)) return quick;

  const StereoFrame& frame = landmarks.frame();
  Landmarks swapped(camera, {.raw_left = frame.raw_right, .raw_right = frame.raw_left});
  swapped.grow_to(usual_landmarks);
  if (swapped.found().size() >= least_landmarks && swapped.unmatched() < landmarks.unmatched() &&
      !mostly_unmatched(swapped) && fit_rows(camera, swapped).misfit.empty())
    reject("the eyes are swapped: the images match only with left and right exchanged");

  Landmarks thorough(camera, frame, {}, thorough_row_reach_px);
  thorough.grow_to(thorough_landmarks);
  EyeCheck check = fit_rows(camera, thorough);
  // So wide a search also finds chance matches, whose rows are anywhere in it.
  const bool is_chance = mostly_unmatched(landmarks) && check.row_misfit_px > thorough_row_reach_px / 4.0;
  if (!mostly_unmatched(thorough) && !is_chance) return check;
  // Much of a scene may be too near, or hidden from one eye, while the rest vouches for the calibration.
  if (quick.misfit.empty() && landmarks.found().size() >= usual_landmarks) return quick;
  check.is_unrelated = true;
  check.misfit = fmt::format(
      "the right image shows almost nothing of the left one's view beyond {:.0f} mm: a lens may be covered, the scene "
      "may be nearer than the range, or the calibration may not fit these images",
      camera.rig.locate.near_mm);
  return check;
}

}  // namespace floret::stereo
