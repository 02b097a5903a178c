#include "robot/rig_fit.hpp"

#include <algorithm>

#include "robot/fault.hpp"
#include "stereo/eye_model.hpp"
#include "stereo/rig_file.hpp"

namespace floret::robot {
namespace {

// Standard deviations on a healthy rig:
constexpr double usual_slip_sigma_mm = 0.1;  ///< Of one move, on a ball screw or a tight belt.
constexpr double usual_play_sigma = 3e-4;    ///< Of the carriage's turn on its rail, in radians.
constexpr double usual_axis_sigma = 1.5e-3;  ///< Of the rail's direction after a hand-eye calibration, in radians.
// And with a fault:
constexpr double fault_slip_sigma_mm = 20;
constexpr double fault_angle_sigma = 0.02;
/// Of a tie's column, row and disparity. The column also has the first disparity's error, times the step in baselines.
constexpr std::array least_tie_sigmas_px{0.2, 0.15, 0.1};

double degrees_of(double radians) { return radians * 180 / CV_PI; }

class RigFitter {
 public:
  RigFitter(const stereo::StereoCamera& camera, const std::vector<double>& stops_mm)
      : camera_(camera),
        stops_mm_(stops_mm),
        eyes_(camera, adjustment_, static_cast<int>(stops_mm.size())),
        axis_(rail_axis_in_camera(camera.rig)) {
    for (const int part : {0, 1, 2}) tie_kinds_.at(part) = adjustment_.add_kind(least_tie_sigmas_px.at(part));
    for (int& tilt : tilts_) tilt = adjustment_.add_unknown(usual_axis_sigma, fault_angle_sigma);
    for (std::size_t stop = 0; stop < stops_mm.size(); ++stop) {
      // The first stop is measured from the home switch, and nothing in the images can say otherwise.
      slips_.push_back(adjustment_.add_unknown(usual_slip_sigma_mm, stop > 0 ? fault_slip_sigma_mm : 0));
      for (int& play : plays_.emplace_back()) play = adjustment_.add_unknown(usual_play_sigma, fault_angle_sigma);
    }
    constexpr double cosine_of_45_degrees = 0.7;
    const cv::Vec3d not_along = std::abs(axis_[2]) < cosine_of_45_degrees ? cv::Vec3d{0, 0, 1} : cv::Vec3d{1, 0, 0};
    sideways_[0] = cv::normalize(axis_.cross(not_along));
    sideways_[1] = axis_.cross(sideways_[0]);
  }

  void observe_rows(int stop, const stereo::Landmarks& landmarks) {
    for (const stereo::Landmark& landmark : landmarks.found()) eyes_.observe_row(stop, landmark.sighting);
  }

  /// The link that ends at `stop`.
  void observe_link(int stop, const Link& link) {
    const double step_mm = stops_mm_[stop] - stops_mm_[stop - 1];
    const double moved_mm = step_mm + link.slip_mm;
    const double focal_px = camera_.rig.camera.left.rectified.fx;
    stereo::Adjustment::Terms terms;
    for (const Tie& tie : link.ties) {
      const CameraShift shift(camera_, tie.from, moved_mm * axis_);
      const cv::Vec3d per_slip_mm = shift.per_shift_mm * axis_;
      const cv::Vec3d seen_px{tie.to.pixel.x, tie.to.pixel.y, tie.to.disparity_px};
      const cv::Vec3d excess_px = seen_px - shift.after_px + link.slip_mm * per_slip_mm;
      for (const int part : {0, 1, 2}) {
        terms = {{slips_[stop], per_slip_mm[part]}, {eyes_.baseline, -moved_mm * per_slip_mm[part]}};
        for (const int side : {0, 1})
          terms.push_back({tilts_.at(side), moved_mm * (shift.per_shift_mm * sideways_.at(side))[part]});
        eyes_.add_disparity_error(terms, stop - 1, tie.from, shift.per_disparity_px[part]);
        if (part == 2)
          eyes_.add_disparity_error(terms, stop, tie.to, -1);
        else
          terms.insert(terms.end(), {{plays_[stop].at(part), focal_px}, {plays_[stop - 1].at(part), -focal_px}});
        constexpr double negligible_slope = 1e-9;
        std::erase_if(terms,
                      [](const stereo::Adjustment::Term& term) { return std::abs(term.slope) < negligible_slope; });
        adjustment_.observe(tie_kinds_.at(part), excess_px[part], terms);
      }
    }
  }

  RigFit solve(int linked_stops) {
    eyes_.solve();
    RigFit fit;
    fit.row_error_px = eyes_.worst_row_error_px();
    fit.turn_deg = turn_deg();
    fit.scale_error = adjustment_.value(eyes_.baseline);
    fit.axis_error_deg = degrees_of(size_of(tilts_));
    refuse_the_undecidable(linked_stops);
    for (int stop = 0; stop < std::ssize(stops_mm_); ++stop) fit.viewpoints.push_back(viewpoint(stop));
    note_eyes(fit);
    note_rail(fit);
    return fit;
  }

 private:
  using Pair = std::array<int, 2>;

  double size_of(const Pair& unknowns) const {
    return std::hypot(adjustment_.value(unknowns[0]), adjustment_.value(unknowns[1]));
  }

  double turn_deg() const {
    return degrees_of(adjustment_.value(eyes_.columns.offset) / camera_.rig.camera.left.rectified.fx);
  }

  /// The part of the axis's tilt that its own noise does not explain.
  double clear_tilt() const {
    constexpr double noise_sigmas = 2;
    const double noise =
        noise_sigmas * std::hypot(adjustment_.sigma({{tilts_[0], 1}}), adjustment_.sigma({{tilts_[1], 1}}));
    return std::sqrt(std::max(0.0, std::pow(size_of(tilts_), 2) - noise * noise));
  }

  template <class Unknowns>
  int faults_among(const Unknowns& unknowns) const {
    return std::ranges::count_if(unknowns, [&](int unknown) { return adjustment_.is_fault(unknown); });
  }

  /// The largest turn of the camera on the carriage, if any is beyond its usual play.
  double looseness() const {
    double largest = 0;
    for (const Pair& play : plays_)
      if (faults_among(play) > 0) largest = std::max(largest, size_of(play));
    return largest;
  }

  void refuse_the_undecidable(int linked_stops) const {
    const Rig& rig = camera_.rig;
    const double most_share = rig.arm.tolerance_mm.value_or(stereo::default_tolerance_mm) / rig.locate.far_mm;
    if (std::abs(adjustment_.value(eyes_.columns.offset)) > stereo::most_eye_shift_px)
      withhold(Fault::calibration, "the eyes have turned by {:.2f}°, which is too far to correct; calibrate them again",
               std::abs(turn_deg()));
    const double scale_error = adjustment_.value(eyes_.baseline);
    if (adjustment_.is_fault(eyes_.baseline) && std::abs(scale_error) > most_share)
      withhold(Fault::rail_scale,
               "the camera measures the rail's moves {:.1f}% too {}: is rail.lead_mm wrong, or the baseline, as from "
               "a wrong --square-mm?",
               100 * std::abs(scale_error), scale_error > 0 ? "short" : "long");
    if (2 * faults_among(slips_) > linked_stops)
      withhold(Fault::rail_scale,
               "{} of the rail's {} moves were not of their length: is the motor losing steps, the coupling loose, or "
               "rail.lead_mm wrong?",
               faults_among(slips_), linked_stops);
    if (faults_among(tilts_) > 0 && size_of(tilts_) > most_share)
      withhold(Fault::rail_direction,
               "the camera moves at {:.2f}° to arm.rail_axis: has it turned on its mount since `floret calibrate "
               "hand-eye`?",
               degrees_of(size_of(tilts_)));
  }

  stereo::Viewpoint viewpoint(int stop) const {
    stereo::Viewpoint view = eyes_.viewpoint(stop);
    stereo::Adjustment::Terms slipped;
    for (int move = 0; move <= stop; ++move) slipped.push_back({slips_[move], 1});
    view.rail_mm = stops_mm_[stop] + adjustment_.value(slipped);
    view.rail_sigma_mm = adjustment_.sigma(slipped);

    // Where either of two parts may be the one that is off, each gets half of the error's variance.
    const double tilt = clear_tilt() / std::sqrt(2);
    view.direction_sigma = cv::norm(cv::Vec4d{view.direction_sigma, usual_play_sigma, looseness(), tilt});
    if (adjustment_.is_fault(eyes_.baseline)) {
      const double doubt = std::abs(view.baseline_share) / std::sqrt(2);
      view.covariance(3, 3) += doubt * doubt;
      view.rail_sigma_mm = std::hypot(view.rail_sigma_mm, doubt * stops_mm_[stop]);
    }
    return view;
  }

  void note_eyes(RigFit& fit) const {
    if (adjustment_.is_fault(eyes_.columns.offset))
      fit.eye_notes.push_back(
          fmt::format("the eyes have turned by {:.3f}° since their calibration; corrected, but calibrate them again",
                      std::abs(fit.turn_deg)));
    if (faults_among(std::array{eyes_.rows.offset, eyes_.rows.per_column}) > 0)
      fit.eye_notes.push_back(fmt::format(
          "the eyes' rows are up to {:.1f} px apart; corrected, but calibrate them again", fit.row_error_px));
    if (adjustment_.is_fault(eyes_.rows.per_row))
      fit.eye_notes.push_back(
          fmt::format("one eye's focal length has changed by {:.2f}%, as by refocusing; σ allows for either being the "
                      "one, but calibrate them again",
                      100 * std::abs(adjustment_.value(eyes_.rows.per_row))));
    if (faults_among(eyes_.frame_columns) + faults_among(eyes_.frame_rows) > 0)
      fit.eye_notes.emplace_back(
          "the eyes shift against each other from stop to stop, as when they expose at different moments while the "
          "mount shakes; corrected, but raise rail.settle_s");
  }

  void note_rail(RigFit& fit) const {
    for (int stop = 1; stop < std::ssize(stops_mm_); ++stop)
      if (adjustment_.is_fault(slips_[stop]))
        fit.rail_notes.push_back(fmt::format(
            "the rail slipped by {:+.1f} mm on its way to stop {}, as by lost steps; corrected from there on",
            adjustment_.value(slips_[stop]), stop));
    if (adjustment_.is_fault(eyes_.baseline))
      fit.rail_notes.push_back(fmt::format("the baseline and the rail differ in scale by {:.2f}%; σ allows for that",
                                           100 * std::abs(fit.scale_error)));
    if (faults_among(tilts_) > 0)
      fit.rail_notes.push_back(
          fmt::format("the camera moves at {:.2f}° to arm.rail_axis; σ allows for that", fit.axis_error_deg));
    if (looseness() > 0)
      fit.rail_notes.push_back(
          fmt::format("the camera turns by up to {:.2f}° from stop to stop, as on a loose mount; σ allows for that",
                      degrees_of(looseness())));
  }

  const stereo::StereoCamera& camera_;
  const std::vector<double>& stops_mm_;
  stereo::Adjustment adjustment_;
  stereo::EyeModel eyes_;
  cv::Vec3d axis_;
  std::array<cv::Vec3d, 2> sideways_;  ///< At right angles to the axis.
  std::array<int, 3> tie_kinds_{};     ///< Column, row and disparity.
  Pair tilts_{};                       ///< Of the axis, towards each side.
  std::vector<int> slips_;             ///< On the way to each stop.
  std::vector<Pair> plays_;            ///< The camera's turn at each stop, across and down.
};

}  // namespace

RigFit fit_rig(const stereo::StereoCamera& camera, const std::vector<double>& stops_mm,
               const std::deque<stereo::Landmarks>& landmarks, const std::vector<Link>& links) {
  RigFitter fitter(camera, stops_mm);
  std::vector<int> unlinked_stops;
  for (int stop = 0; stop < std::ssize(stops_mm); ++stop) {
    fitter.observe_rows(stop, landmarks[stop]);
    if (stop == 0) continue;
    fitter.observe_link(stop, links[stop - 1]);
    if (links[stop - 1].ties.empty()) unlinked_stops.push_back(stop);
  }
  RigFit fit = fitter.solve(static_cast<int>(links.size() - unlinked_stops.size()));
  fit.unlinked_stops = unlinked_stops;
  return fit;
}

}  // namespace floret::robot
