#include "stereo/targets.hpp"

#include <algorithm>

#include "core/box.hpp"
#include "stereo/depth_maps.hpp"
#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

/// The fit of a box absorbs a smaller error in the rows, so resampling the right eye would gain nothing.
constexpr double least_corrected_row_px = 0.2;
/// Boxes that overlap this much are one flower's, under two classes or twice under one.
constexpr double same_flower_iou = 0.7;

bool is_cropped(const Rectifier& left, const Box& box, bool compact) {
  // A detector's box of a cut flower ends near the image's edge, not exactly on it.
  constexpr float margin_share = 0.06F;  // of the box's side
  const float reach = compact ? 0.5F + margin_share : 0.5F;
  const cv::Point2f centre = centre_pixel(box);
  const cv::Point2f across{reach * box.width(), 0};
  const cv::Point2f down{0, reach * box.height()};
  return !std::ranges::all_of(std::array{centre - across, centre + across, centre - down, centre + down},
                              [&](const cv::Point2f& pixel) { return left.shows(pixel); });
}

std::vector<Measurement> measure_boxes(const StereoCamera& camera, const StereoFrame& frame,
                                       const std::vector<Detection>& detections, const cv::Vec3d& row_shift) {
  const Rig& rig = camera.rig;
  const bool has_depth = !frame.depth_mm.empty();
  const bool is_dense = rig.locate.method == "dense";
  const cv::Mat disparity_px =
      is_dense && !has_depth ? dense_disparity(rig, frame.left, camera.right.whole(frame.raw_right)) : cv::Mat();
  const ImageReader left = [&](const cv::Rect& part) { return padded_crop(frame.left, part); };
  const ImageReader right = [&](const cv::Rect& part) { return camera.right.read(frame.raw_right, part); };
  const double usual_disparity_px = rig.camera.disparity_px(std::sqrt(rig.locate.near_mm * rig.locate.far_mm));
  const auto measure = [&](const Box& box) -> Measurement {
    if (!(box.width() > 0 && box.height() > 0)) return {Status::no_texture};
    if (is_cropped(camera.left, box, rig.locate.compact_targets)) return {Status::cropped};
    if (has_depth) return (is_dense ? depth_at_centre : depth_of_target)(rig, frame.depth_mm, box);
    if (is_dense) return disparity_at_centre(disparity_px, box);
    const double row_px = row_shift.dot(shift_terms(place_in_right(rig.camera, centre_pixel(box), usual_disparity_px)));
    return match_box(rig, left, std::abs(row_px) > least_corrected_row_px ? raised(right, row_px) : right, box);
  };
  std::vector<Measurement> found(detections.size());
  // OpenCV's pool has its threads waiting, and starting one would take as long as a box.
  cv::parallel_for_({0, static_cast<int>(found.size())}, [&](const cv::Range& range) {
    for (int i = range.start; i < range.end; ++i) found[i] = measure(detections[i].box);
  });
  return found;
}

/// Of two boxes that found one surface, only one is its target. Where they are all but the same box, the detector's
/// score decides. Otherwise one is that of a flower behind, which fits the front one's surface worse.
bool is_outdone(const StereoCalibration& camera, std::size_t index, const std::vector<Detection>& detections,
                const std::vector<Measurement>& found) {
  const Box& box = detections[index].box;
  const double disparity_per_px = camera.baseline_mm / camera.depth_mm(found[index].disparity_px);
  for (std::size_t other = 0; other < found.size(); ++other) {
    const Box& rival = detections[other].box;
    const double radius_px = std::sqrt(std::max(box.area(), rival.area())) / 2;
    const bool shares_surface =
        cv::norm(centre_pixel(box) - centre_pixel(rival)) < radius_px &&
        std::abs(found[other].disparity_px - found[index].disparity_px) < disparity_per_px * radius_px;
    if (!shares_surface) continue;
    const bool goes_by_score = iou(box, rival) > same_flower_iou;
    const auto rank = [&](std::size_t i) {
      return std::tuple{goes_by_score ? detections[i].score : 0, found[i].evidence, detections[i].score,
                        found.size() - i};
    };
    if (rank(other) > rank(index)) return true;
  }
  return false;
}

/// The covariance of a point in the rectified left camera's frame. `place` is where the right eye shows it.
cv::Matx33d point_covariance(const Rig& rig, const Viewpoint& view, const cv::Vec3d& point_mm, const cv::Point2d& place,
                             double match_sigma_px) {
  const RectifiedCamera& camera = rig.camera.left.rectified;
  const double depth_mm = point_mm[2];
  const double parallax_px = camera.fx * rig.camera.baseline_mm / depth_mm;
  const cv::Vec4d slopes{1, place.x, place.y, -parallax_px};
  const double disparity_variance =
      std::pow(match_sigma_px, 2) + std::pow(view.lens_sigma_px, 2) + slopes.dot(view.covariance * slopes);
  const cv::Vec3d mm_per_px = point_mm / parallax_px;

  const double centre_sigma_px = rig.locate.box_sigma_px / std::sqrt(2);
  const cv::Vec3d across_mm{depth_mm * std::hypot(centre_sigma_px / camera.fx, view.direction_sigma),
                            depth_mm * std::hypot(centre_sigma_px / camera.fy, view.direction_sigma),
                            depth_mm * view.focal_sigma};
  return disparity_variance * (mm_per_px * mm_per_px.t()) + cv::Matx33d::diag(across_mm.mul(across_mm));
}

Target make_target(const Rig& rig, const Detection& detection, const Measurement& measurement, const Viewpoint& view) {
  if (measurement.status != Status::ok) return {detection, measurement.status};
  const cv::Point2d place = place_in_right(rig.camera, centre_pixel(detection.box), measurement.disparity_px);
  const double disparity_px = measurement.disparity_px + view.column_shift.dot(shift_terms(place));
  const double depth_mm = rig.camera.depth_mm(disparity_px) * (1 + view.baseline_share);
  if (!(depth_mm >= rig.locate.near_mm && depth_mm <= rig.locate.far_mm)) return {detection, Status::out_of_range};

  const RectifiedCamera& camera = rig.camera.left.rectified;
  const cv::Point2d pixel = centre_pixel(detection.box);
  const cv::Vec3d point_mm =
      depth_mm * cv::Vec3d{(pixel.x - camera.cx) / camera.fx, (pixel.y - camera.cy) / camera.fy, 1};
  const cv::Matx33d camera_from_rectified = rig.camera.left.rectified_from_raw.t();
  Target target{detection, Status::ok, disparity_px, camera_from_rectified * point_mm};
  target.arm_mm = rig.arm.from_camera(target.camera_mm, view.rail_mm);
  target.match_sigma_px = measurement.sigma_px;

  const cv::Matx33d in_camera = camera_from_rectified *
                                point_covariance(rig, view, point_mm, place, measurement.sigma_px) *
                                camera_from_rectified.t();
  const cv::Matx33d in_arm = rig.arm.arm_from_camera * in_camera * rig.arm.arm_from_camera.t();
  for (const int axis : {0, 1, 2}) {
    target.sigma_mm[axis] = std::sqrt(in_camera(axis, axis));
    target.arm_sigma_mm[axis] =
        std::hypot(std::sqrt(in_arm(axis, axis)), view.rail_sigma_mm * rig.arm.rail_axis[axis], rig.arm.sigma_mm);
  }
  target.status = status_for_arm(rig, target);
  return target;
}

}  // namespace

std::vector<Target> locate_targets(const StereoCamera& camera, const StereoFrame& frame,
                                   const std::vector<Detection>& detections, const Viewpoint& viewpoint) {
  const Rig& rig = camera.rig;
  const std::vector<Measurement> found = measure_boxes(camera, frame, detections, viewpoint.row_shift);
  std::vector<Target> targets;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool outdone = rig.locate.compact_targets && is_outdone(rig.camera, i, detections, found);
    targets.push_back(make_target(rig, detections[i], outdone ? Measurement{Status::hidden} : found[i], viewpoint));
  }
  return targets;
}

}  // namespace floret::stereo
