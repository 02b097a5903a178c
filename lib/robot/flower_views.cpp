#include "robot/flower_views.hpp"

#include <algorithm>

namespace floret {
namespace {

/// Fewer boxes do not show what is usual.
constexpr std::size_t least_compared_views = 8;

// How far a box's centre is off, fitted to a trained detector's boxes on synthetic rows:
constexpr double radii_per_log_aspect =
    0.5;  ///< A box over half a flower has half its width, and its centre is half a radius off.
constexpr double radii_per_lost_score = 0.4;
constexpr double across_per_depth_sigma =
    0.7;  ///< Whatever hides part of a flower from the match hides it from the detector.
constexpr double depth_share_of_doubt = 0.4;  ///< Beside its centre, a flower's surface lies lower.

cv::Vec3d hypot_of(const cv::Vec3d& one, const cv::Vec3d& other) {
  return {std::hypot(one[0], other[0]), std::hypot(one[1], other[1]), std::hypot(one[2], other[2])};
}

/// A σ that is given across the camera's view and along it, on the arm's axes.
cv::Vec3d on_arm_axes(const Rig& rig, const cv::Vec3d& camera_sigma_mm) {
  const cv::Matx33d errors = rig.arm.arm_from_camera * cv::Matx33d::diag(camera_sigma_mm);
  return {cv::norm(errors.row(0)), cv::norm(errors.row(1)), cv::norm(errors.row(2))};
}

/// By how much each value lies beyond those that are usual, on the side of `sign`, or on either for 0.
std::vector<double> excesses(std::vector<double> values, int sign) {
  if (values.size() < least_compared_views) return std::vector<double>(values.size());
  const auto median_of = [](std::vector<double> all) {
    std::nth_element(all.begin(), all.begin() + std::ssize(all) / 2, all.end());
    return all[all.size() / 2];
  };
  const double middle = median_of(values);
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(value - middle));
  const double usual = 1.5 * median_of(distances);  // one standard deviation, were they normal
  for (double& value : values)
    value = std::max(0.0, (sign == 0 ? std::abs(value - middle) : sign * (value - middle)) - usual);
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
      views.push_back({target, stop});
      // A round flower's image is longer towards the edge of a wide lens.
      const cv::Vec3d& point = target.camera_mm;
      const double stretch = std::hypot(point[0], point[2]) / std::hypot(point[1], point[2]);
      log_aspects.push_back(std::log(box.width() / box.height() / std::sqrt(stretch)));
      scores.push_back(target.detection.score);
      match_sigmas_px.push_back(std::isnan(target.match_sigma_px) ? 0 : target.match_sigma_px);
    }
  }
  const std::vector<double> odd_aspects = excesses(log_aspects, 0);
  const std::vector<double> lost_scores = excesses(scores, -1);
  const std::vector<double> poor_matches_px = excesses(match_sigmas_px, 1);

  for (std::size_t i = 0; i < views.size(); ++i) {
    FlowerView& view = views[i];
    Target& target = view.target;
    const double mm_per_px = target.camera_mm[2] / rig.camera.left.rectified.fx;
    const double depth_mm_per_px = mm_per_px * target.camera_mm[2] / rig.camera.baseline_mm;
    view.radius_mm = std::sqrt(target.detection.box.area()) / 2 * mm_per_px;
    view.ray = rig.arm.arm_from_camera * cv::normalize(target.camera_mm);

    view.doubt_mm = std::hypot(view.radius_mm * radii_per_log_aspect * odd_aspects[i],
                               view.radius_mm * radii_per_lost_score * lost_scores[i],
                               depth_mm_per_px * across_per_depth_sigma * poor_matches_px[i]);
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

}  // namespace floret
