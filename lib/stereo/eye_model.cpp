#include "stereo/eye_model.hpp"

#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

// Standard deviations on a healthy rig, where the calibration states none:
constexpr double usual_row_sigma_px = 0.3;
constexpr double usual_row_slope_sigma = 5e-4;
constexpr double usual_slope_sigma = 1e-4;  ///< Of the columns, until the rows give reason for more.
constexpr double usual_frame_sigma_px = 0.03;
// And with a fault:
constexpr double fault_shift_sigma_px = 5;
constexpr double fault_share_sigma = 0.03;
/// A landmark's row is known to this, given that lenses' errors do not average out as noise does.
constexpr double row_sigma_px = 0.15;

}  // namespace

EyeModel::EyeModel(const StereoCamera& camera, Adjustment& adjustment, int frames)
    : columns{adjustment.add_unknown(camera.rig.camera.sigma.disparity_px, fault_shift_sigma_px),
              adjustment.add_unknown(usual_slope_sigma, fault_share_sigma),
              adjustment.add_unknown(usual_slope_sigma, fault_share_sigma)},
      rows{adjustment.add_unknown(usual_row_sigma_px, fault_shift_sigma_px),
           adjustment.add_unknown(usual_row_slope_sigma, fault_share_sigma),
           adjustment.add_unknown(usual_row_slope_sigma, fault_share_sigma)},
      baseline(adjustment.add_unknown(camera.rig.camera.sigma.baseline, fault_share_sigma)),
      camera_(camera),
      adjustment_(adjustment),
      row_kind_(adjustment.add_kind(row_sigma_px)) {
  for (int frame = 0; frame < frames; ++frame) {
    frame_columns.push_back(adjustment.add_unknown(usual_frame_sigma_px, fault_shift_sigma_px));
    // One frame's own row cannot be told from the shared one.
    frame_rows.push_back(adjustment.add_unknown(usual_frame_sigma_px, frames > 1 ? fault_shift_sigma_px : 0));
  }
}

void EyeModel::observe_row(int frame, const Sighting& sighting) {
  if (!sighting.row_error_px) return;
  const cv::Point2d place = place_in_right(camera_.rig.camera, sighting.pixel, sighting.disparity_px);
  adjustment_.observe(row_kind_, *sighting.row_error_px,
                      {{rows.offset, 1}, {frame_rows[frame], 1}, {rows.per_column, place.x}, {rows.per_row, place.y}});
}

void EyeModel::add_disparity_error(Adjustment::Terms& terms, int frame, const Sighting& sighting, double slope) const {
  const cv::Point2d place = place_in_right(camera_.rig.camera, sighting.pixel, sighting.disparity_px);
  terms.insert(terms.end(), {{columns.offset, slope},
                             {frame_columns[frame], slope},
                             {columns.per_column, slope * place.x},
                             {columns.per_row, slope * place.y}});
}

void EyeModel::solve() {
  adjustment_.solve();
  // Whatever moved the rows is as likely to have moved the columns: a turn, a change of focal length, or a roll.
  adjustment_.loosen(columns.offset, std::abs(adjustment_.value(rows.offset)));
  adjustment_.loosen(columns.per_column, std::abs(adjustment_.value(rows.per_row)));
  adjustment_.loosen(columns.per_row, std::abs(adjustment_.value(rows.per_column)));
  for (std::size_t frame = 0; frame < frame_rows.size(); ++frame)
    if (adjustment_.is_fault(frame_rows[frame]))
      adjustment_.loosen(frame_columns[frame], std::abs(adjustment_.value(frame_rows[frame])));
}

Viewpoint EyeModel::viewpoint(int frame) const {
  const std::array<Adjustment::Terms, 4> depth_terms{{{{columns.offset, 1}, {frame_columns[frame], 1}},
                                                      {{columns.per_column, 1}},
                                                      {{columns.per_row, 1}},
                                                      {{baseline, 1}}}};
  Viewpoint view;
  for (const int term : {0, 1, 2}) view.column_shift[term] = adjustment_.value(depth_terms.at(term));
  view.row_shift = {adjustment_.value(rows.offset) + adjustment_.value(frame_rows[frame]),
                    adjustment_.value(rows.per_column), adjustment_.value(rows.per_row)};
  view.baseline_share = adjustment_.value(baseline);
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) view.covariance(i, j) = adjustment_.covariance(depth_terms.at(i), depth_terms.at(j));

  // Lenses that leave the rows scattered do as much to the columns.
  view.lens_sigma_px =
      std::sqrt(std::max(0.0, std::pow(adjustment_.scatter(row_kind_), 2) - row_sigma_px * row_sigma_px));
  // The right eye is corrected to agree with the left, but it is as likely that the left one changed.
  const StereoCalibration& calibration = camera_.rig.camera;
  view.focal_sigma = std::hypot(calibration.sigma.focal, view.row_shift[2] / std::sqrt(2));
  view.direction_sigma =
      std::hypot(view.column_shift[0], view.row_shift[0]) / std::sqrt(2) / calibration.left.rectified.fx;
  return view;
}

double EyeModel::worst_row_error_px() const {
  const cv::Size size = camera_.rig.camera.size;
  return std::abs(adjustment_.value(rows.offset)) + std::abs(adjustment_.value(rows.per_row)) * size.height / 2 +
         std::abs(adjustment_.value(rows.per_column)) * size.width / 2;
}

}  // namespace floret::stereo
