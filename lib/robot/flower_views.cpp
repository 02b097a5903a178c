#include "robot/flower_views.hpp"

#include <algorithm>
#include <map>

#include "core/quantile.hpp"

namespace floret::robot {
namespace {

/// A sign within this many median deviations of the median is no sign.
constexpr double usual_deviations = 1;
/// Fewer boxes do not show what is usual.
constexpr std::size_t least_compared_views = 8;
constexpr std::size_t least_class_views = 5;

// How far each sign puts a box's centre off. These were fitted to a trained detector's boxes on synthetic rows.

/// A box over half a flower is too narrow and too small, and one over two flowers is too large.
constexpr double radii_per_log_aspect = 0.75;
constexpr double radii_per_log_shrinkage = 0.6;
constexpr double radii_per_log_growth = 0.5;
/// A whole flower may have an odd shape or size too, so with a score of 1 those count only for this share.
constexpr double least_shape_weight = 0.3;
/// They count in full once the score is this far below 1.
constexpr double telling_lost_score = 0.2;
constexpr double radii_per_lost_score = 0.1;
/// Whatever hides part of a flower from the match hides it from the detector.
constexpr double across_per_depth_sigma = 1.05;
/// Beside its centre, a flower's surface lies lower.
constexpr double depth_share_of_doubt = 0.4;

cv::Vec3d hypot_of(const cv::Vec3d& one, const cv::Vec3d& other) {
  return {std::hypot(one[0], other[0]), std::hypot(one[1], other[1]), std::hypot(one[2], other[2])};
}

/// A σ that is given across the camera's view and along it, on the arm's axes.
cv::Vec3d on_arm_axes(const Rig& rig, const cv::Vec3d& camera_sigma_mm) {
  const cv::Matx33d errors = rig.arm.arm_from_camera * cv::Matx33d::diag(camera_sigma_mm);
  return {cv::norm(errors.row(0)), cv::norm(errors.row(1)), cv::norm(errors.row(2))};
}

double median_of(std::vector<double> values) { return quantile(std::move(values), 0.5); }

/// The logarithm of each view's radius over that of its class, or of all where its class has few.
std::vector<double> log_sizes_of(const std::vector<FlowerView>& views) {
  std::vector<double> all_mm;
  std::map<int, std::vector<double>> by_class_mm;
  for (const FlowerView& view : views) {
    all_mm.push_back(view.radius_mm);
    by_class_mm[view.target.detection.class_id].push_back(view.radius_mm);
  }
  std::map<int, double> usual_mm;
  for (const auto& [class_id, radii_mm] : by_class_mm)
    usual_mm[class_id] = median_of(radii_mm.size() < least_class_views ? all_mm : radii_mm);
  std::vector<double> log_sizes;
  log_sizes.reserve(views.size());
  for (const FlowerView& view : views)
    log_sizes.push_back(std::log(view.radius_mm / usual_mm[view.target.detection.class_id]));
  return log_sizes;
}

enum class Side { below, above, either };

/// By how much each value lies beyond those that are usual, on that side of them.
std::vector<double> excesses(std::vector<double> values, Side side) {
  if (values.size() < least_compared_views) return std::vector<double>(values.size());
  const double middle = median_of(values);
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(value - middle));
  const double usual = usual_deviations * median_of(distances);
  for (double& value : values) {
    const bool counts = side == Side::either || (value > middle) == (side == Side::above);
    value = counts ? std::max(0.0, std::abs(value - middle) - usual) : 0;
  }
  return values;
}

}  // namespace

void add_sigma(Target& target, const cv::Vec3d& camera_sigma_mm, const cv::Vec3d& arm_sigma_mm) {
  target.sigma_mm = hypot_of(target.sigma_mm, camera_sigma_mm);
  target.arm_sigma_mm = hypot_of(target.arm_sigma_mm, arm_sigma_mm);
}

std::vector<FlowerView> weigh_views(const Rig& rig, const std::vector<std::vector<Target>>& stops) {
  std::vector<FlowerView> views;
  std::vector<double> log_aspects;
  std::vector<double> scores;
  std::vector<double> match_sigmas_px;
  for (int stop = 0; stop < std::ssize(stops); ++stop) {
    for (const Target& target : stops[stop]) {
      if (!target.measured()) continue;
      const Box& box = target.detection.box;
      const double radius_mm = std::sqrt(box.area()) / 2 * target.camera_mm[2] / rig.camera.left.rectified.fx;
      views.push_back({target, stop, radius_mm});
      // A round flower's image is longer towards the edge of a wide lens.
      const cv::Vec3d& point = target.camera_mm;
      const double stretch = std::hypot(point[0], point[2]) / std::hypot(point[1], point[2]);
      log_aspects.push_back(std::log(box.width() / box.height() / std::sqrt(stretch)));
      scores.push_back(target.detection.score);
      match_sigmas_px.push_back(std::isnan(target.match_sigma_px) ? 0 : target.match_sigma_px);
    }
  }
  const std::vector<double> odd_aspects = excesses(log_aspects, Side::either);
  const std::vector<double> log_sizes = log_sizes_of(views);
  const std::vector<double> shrinkages = excesses(log_sizes, Side::below);
  const std::vector<double> growths = excesses(log_sizes, Side::above);
  const std::vector<double> lost_scores = excesses(scores, Side::below);
  const std::vector<double> poor_matches_px = excesses(match_sigmas_px, Side::above);

  for (std::size_t i = 0; i < views.size(); ++i) {
    FlowerView& view = views[i];
    Target& target = view.target;
    const double mm_per_px = target.camera_mm[2] / rig.camera.left.rectified.fx;
    const double depth_mm_per_px = mm_per_px * target.camera_mm[2] / rig.camera.baseline_mm;
    view.ray = rig.arm.arm_from_camera * cv::normalize(target.camera_mm);

    const double shape_weight =
        std::lerp(least_shape_weight, 1.0, std::clamp((1 - scores[i]) / telling_lost_score, 0.0, 1.0));
    const double odd_shape_radii =
        std::hypot(radii_per_log_aspect * odd_aspects[i], radii_per_log_shrinkage * shrinkages[i],
                   radii_per_log_growth * growths[i]);
    const double whole_radius_mm = view.radius_mm * std::exp(shrinkages[i]);
    const double poor_match_mm = depth_mm_per_px * across_per_depth_sigma * poor_matches_px[i];
    view.doubt_mm = std::hypot(shape_weight * whole_radius_mm * odd_shape_radii, poor_match_mm,
                               whole_radius_mm * radii_per_lost_score * lost_scores[i]);
    const cv::Vec3d box_doubt_mm = view.doubt_mm * cv::Vec3d{1, 1, depth_share_of_doubt};
    add_sigma(target, box_doubt_mm, on_arm_axes(rig, box_doubt_mm));

    const double centre_sigma_mm = rig.locate.box_sigma_px / std::sqrt(2) * mm_per_px;
    const cv::Vec3d usual_mm =
        hypot_of({centre_sigma_mm, centre_sigma_mm, 0},
                 target.camera_mm * (match_sigmas_px[i] * depth_mm_per_px / target.camera_mm[2]));
    view.own_sigma_mm = on_arm_axes(rig, hypot_of(usual_mm, box_doubt_mm));
  }
  return views;
}

}  // namespace floret::robot
