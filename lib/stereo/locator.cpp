#include <floret/locator.hpp>

#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/depth_maps.hpp"
#include "stereo/geometry.hpp"
#include "stereo/rectifier.hpp"

namespace floret {
namespace {

void check_image_size(const cv::Mat& image, cv::Size size, const char* name) {
  if (image.size() != size)
    reject("the {} image is {}x{}, but the calibration is for {}x{}", name, image.cols, image.rows, size.width,
           size.height);
}

cv::Mat checked_bgr(const cv::Mat& image, cv::Size size, const char* name) {
  check_image_size(image, size, name);
  if (image.type() == CV_8UC3) return image;
  if (image.type() != CV_8UC1 && image.type() != CV_8UC4) reject("the {} image must be 8-bit BGR, BGRA or grey", name);
  cv::Mat bgr;
  cv::cvtColor(image, bgr, image.channels() == 1 ? cv::COLOR_GRAY2BGR : cv::COLOR_BGRA2BGR);
  return bgr;
}

ImageReader reader_of(const cv::Mat& rectified) {
  return [&rectified](const cv::Rect& part) { return padded_crop(rectified, part); };
}

bool is_cropped(const Rectifier& left, const Box& box, bool compact) {
  // A detector's box of a cut flower ends near the image's edge, not exactly on it.
  const float reach = compact ? 0.56F : 0.5F;
  const cv::Point2f centre = centre_pixel(box), across{reach * box.width(), 0}, down{0, reach * box.height()};
  return !std::ranges::all_of(std::array{centre - across, centre + across, centre - down, centre + down},
                              [&](const cv::Point2f& pixel) { return left.shows(pixel); });
}

/// How many boxes of a grid over the image match.
int count_matches(Rig rig, const cv::Mat& left, const cv::Mat& right) {
  constexpr int columns = 8, rows = 5;
  rig.locate.compact_targets = false;
  const float half = std::max(12.F, left.cols / 80.F);
  int count = 0;
  for (int row = 1; row <= rows; ++row) {
    for (int column = 1; column <= columns; ++column) {
      const float x = column * left.cols / (columns + 1.F), y = row * left.rows / (rows + 1.F);
      const Box box{x - half, y - half, x + half, y + half};
      count += match_box(rig, reader_of(left), reader_of(right), box).status == Status::ok;
    }
  }
  return count;
}

/// The box of a flower behind another may find the front one. Of two boxes that found one surface, the worse fit is
/// hidden.
bool is_outdone(const StereoCalibration& camera, std::size_t index, const std::vector<Detection>& detections,
                const std::vector<Measurement>& found) {
  const Box& box = detections[index].box;
  const double disparity_per_px = camera.baseline_mm / camera.depth_mm(found[index].disparity_px);
  for (std::size_t other = 0; other < found.size(); ++other) {
    const Box& rival = detections[other].box;
    const double radius_px = std::sqrt(std::max(box.area(), rival.area())) / 2;
    if (found[other].evidence > found[index].evidence &&
        cv::norm(centre_pixel(box) - centre_pixel(rival)) < radius_px &&
        std::abs(found[other].disparity_px - found[index].disparity_px) < disparity_per_px * radius_px)
      return true;
  }
  return false;
}

Target make_target(const Rig& rig, const Detection& detection, const Measurement& measurement, double rail_mm) {
  Target target{detection, measurement.status};
  if (measurement.status != Status::ok) return target;
  const double depth_mm = rig.camera.depth_mm(measurement.disparity_px);
  if (!(depth_mm >= rig.locate.near_mm && depth_mm <= rig.locate.far_mm)) return {detection, Status::out_of_range};

  const RectifiedCamera& camera = rig.camera.left.rectified;
  const cv::Point2d pixel = centre_pixel(detection.box);
  const cv::Vec3d ray{(pixel.x - camera.cx) / camera.fx, (pixel.y - camera.cy) / camera.fy, 1};
  const cv::Matx33d camera_from_rectified = rig.camera.left.rectified_from_raw.t();
  target.disparity_px = measurement.disparity_px;
  target.camera_mm = camera_from_rectified * (depth_mm * ray);
  target.arm_mm = rig.arm.from_camera(target.camera_mm, rail_mm);

  // The columns are three independent errors: of the box's centre in x and in y, and of the disparity, along the ray.
  const double centre_mm = rig.locate.box_sigma_px / std::sqrt(2) * depth_mm;
  const cv::Vec3d along_mm = ray * (measurement.sigma_px * depth_mm * depth_mm / (camera.fx * rig.camera.baseline_mm));
  const cv::Matx33d errors_mm = camera_from_rectified * cv::Matx33d{centre_mm / camera.fx,
                                                                    0,
                                                                    along_mm[0],  //
                                                                    0,
                                                                    centre_mm / camera.fy,
                                                                    along_mm[1],  //
                                                                    0,
                                                                    0,
                                                                    along_mm[2]};
  for (const int axis : {0, 1, 2}) {
    target.sigma_mm[axis] = cv::norm(errors_mm.row(axis));
    target.arm_sigma_mm[axis] = cv::norm(rig.arm.arm_from_camera.row(axis) * errors_mm);
  }

  target.status = status_for_arm(rig, target);
  return target;
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array names{"ok",     "other_class", "out_of_reach", "uncertain", "out_of_range",
                             "hidden", "no_texture",  "ambiguous",    "cropped",   "no_depth"};
  return names.at(static_cast<std::size_t>(status));
}

Status status_for_arm(const Rig& rig, const Target& target) {
  if (!target.measured()) return target.status;
  if (!rig.picks(target.detection.class_id)) return Status::other_class;
  if (!rig.arm.reaches(target.arm_mm)) return Status::out_of_reach;
  const auto& tolerance_mm = rig.arm.tolerance_mm;
  return tolerance_mm && 2 * cv::norm(target.arm_sigma_mm, cv::NORM_INF) > *tolerance_mm ? Status::uncertain
                                                                                         : Status::ok;
}

Locator::Locator(Rig rig) : rig_(std::move(rig)) {
  rig_.check();
  left_ = std::make_shared<Rectifier>(rig_.camera.left, rig_.camera.size);
  right_ = std::make_shared<Rectifier>(rig_.camera.right, rig_.camera.size);
}

StereoFrame Locator::rectify(const cv::Mat& left, const cv::Mat& right) const {
  const cv::Mat raw_left = checked_bgr(left, rig_.camera.size, "left");
  return {left_->whole(raw_left), raw_left, checked_bgr(right, rig_.camera.size, "right")};
}

StereoFrame Locator::with_depth(const cv::Mat& left, const cv::Mat& depth, double mm_per_unit) const {
  if (!left_->is_identity())
    reject("a depth image needs the calibration of the vendor's rectified images, which has no distortion or rotation");
  StereoFrame frame{checked_bgr(left, rig_.camera.size, "left")};
  check_image_size(depth, rig_.camera.size, "depth");
  if (depth.type() != CV_32FC1 && depth.type() != CV_16UC1)
    reject("a depth image must be one channel, float or 16-bit");
  depth.convertTo(frame.depth_mm, CV_32F, mm_per_unit);
  double farthest_mm = 0;
  cv::minMaxLoc(frame.depth_mm, nullptr, &farthest_mm, nullptr, nullptr, frame.depth_mm < FLT_MAX);
  if (farthest_mm > 0 && farthest_mm < rig_.locate.near_mm / 4)
    reject("the depth image reaches only {:.3g} mm; is it in metres?", farthest_mm);
  return frame;
}

Box Locator::rectify_box(const Box& raw) const {
  if (left_->is_identity()) return raw;
  return moved_box(raw, [&](const cv::Point2f& pixel) { return left_->rectified_pixel(pixel); });
}

std::vector<Target> Locator::locate(const StereoFrame& frame, const std::vector<Detection>& detections,
                                    long rail_pulses) const {
  const double rail_mm = rig_.rail.position_mm(rail_pulses);
  const bool has_depth = !frame.depth_mm.empty(), dense = rig_.locate.method == "dense";
  checked_bgr(frame.left, rig_.camera.size, "left");
  check_image_size(has_depth ? frame.depth_mm : frame.raw_right, rig_.camera.size, has_depth ? "depth" : "right");
  const cv::Mat disparity_px =
      dense && !has_depth ? dense_disparity(rig_, frame.left, right_->whole(frame.raw_right)) : cv::Mat();
  const ImageReader left = reader_of(frame.left);
  const ImageReader right = [&](const cv::Rect& part) { return right_->read(frame.raw_right, part); };
  const auto measure = [&](const Box& box, const ImageReader& other) -> Measurement {
    if (!(box.width() > 0 && box.height() > 0)) return {Status::no_texture};
    if (is_cropped(*left_, box, rig_.locate.compact_targets)) return {Status::cropped};
    if (has_depth) return (dense ? depth_at_centre : depth_of_target)(rig_, frame.depth_mm, box);
    return dense ? disparity_at_centre(disparity_px, box) : match_box(rig_, left, other, box);
  };

  std::vector<Measurement> found(detections.size());
  const auto measure_all = [&](const ImageReader& other) {
    // OpenCV's pool has its threads waiting, and starting one would take as long as a box.
    cv::parallel_for_({0, static_cast<int>(found.size())}, [&](const cv::Range& range) {
      for (int i = range.start; i < range.end; ++i) found[i] = measure(detections[i].box, other);
    });
  };
  measure_all(right);
  // As a camera warms or ages its rows drift apart. One box cannot tell that from disparity along a slanted edge, but
  // many together can.
  double drift_px = 0;
  for (int pass = 0; pass < 3 && std::abs(common_row_error_px(found)) > 0.2; ++pass) {
    drift_px += common_row_error_px(found);
    measure_all(raised(right, drift_px));
  }

  std::vector<Target> targets;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool outdone = rig_.locate.compact_targets && is_outdone(rig_.camera, i, detections, found);
    targets.push_back(make_target(rig_, detections[i], outdone ? Measurement{Status::hidden} : found[i], rail_mm));
  }

  // Swapped eyes leave most boxes unmatched, except for SGBM, which finds something anyway.
  const auto unmatched = std::ranges::count(targets, Status::hidden, &Target::status);
  if (!has_depth && (dense || unmatched > std::ranges::count_if(targets, &Target::measured))) {
    const int swapped = count_matches(rig_, left_->whole(frame.raw_right), right_->whole(frame.raw_left));
    if (swapped >= 5 && swapped > 3 * count_matches(rig_, frame.left, right_->whole(frame.raw_right)))
      reject("the eyes are swapped: the images match only with left and right exchanged");
  }
  return targets;
}

}  // namespace floret
