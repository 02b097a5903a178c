#include <floret/locator.hpp>

#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/eye_check.hpp"
#include "stereo/geometry.hpp"
#include "stereo/targets.hpp"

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

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array names{"ok",     "other_class", "out_of_reach", "uncertain", "moving",  "out_of_range",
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

Locator::Locator(Rig rig) {
  rig.check();
  camera_ = std::make_shared<stereo::StereoCamera>(std::move(rig));
}

const Rig& Locator::rig() const { return camera_->rig; }

StereoFrame Locator::rectify(const cv::Mat& left, const cv::Mat& right) const {
  const cv::Mat raw_left = checked_bgr(left, rig().camera.size, "left");
  return {camera_->left.whole(raw_left), raw_left, checked_bgr(right, rig().camera.size, "right")};
}

StereoFrame Locator::with_depth(const cv::Mat& left, const cv::Mat& depth, double mm_per_unit) const {
  if (!camera_->left.is_identity())
    reject(
        "a depth image needs the calibration of the vendor's rectified images, which has no distortion or rotation; "
        "see --rectified");
  StereoFrame frame{checked_bgr(left, rig().camera.size, "left")};
  frame.raw_left = frame.left;
  check_image_size(depth, rig().camera.size, "depth");
  if (depth.type() != CV_32FC1 && depth.type() != CV_16UC1)
    reject("a depth image must be one channel, float or 16-bit");
  if (!(mm_per_unit > 0)) reject("the depth image's unit is {} mm; it must be above 0", mm_per_unit);
  depth.convertTo(frame.depth_mm, CV_32F, mm_per_unit);
  double farthest_mm = 0;
  cv::minMaxLoc(frame.depth_mm, nullptr, &farthest_mm, nullptr, nullptr, frame.depth_mm < FLT_MAX);
  if (farthest_mm > 0 && farthest_mm < rig().locate.near_mm / 4)
    reject("the depth image reaches only {:.3g} mm; is it in metres?", farthest_mm);
  return frame;
}

Box Locator::rectify_box(const Box& raw) const {
  if (camera_->left.is_identity()) return raw;
  return stereo::moved_box(raw, [&](const cv::Point2f& pixel) { return camera_->left.rectified_pixel(pixel); });
}

std::vector<Target> Locator::locate(const StereoFrame& frame, const std::vector<Detection>& detections,
                                    long rail_pulses) const {
  const double rail_mm = rig().rail.position_mm(rail_pulses);
  const cv::Size size = rig().camera.size;
  const bool has_depth = !frame.depth_mm.empty();
  checked_bgr(frame.left, size, "left");
  check_image_size(frame.raw_left, size, "raw left");
  check_image_size(has_depth ? frame.depth_mm : frame.raw_right, size, has_depth ? "depth" : "right");

  stereo::Landmarks landmarks(*camera_, frame, detections);
  stereo::EyeCheck check = stereo::check_eyes(*camera_, landmarks);
  check.viewpoint.rail_mm = rail_mm;
  std::vector<Target> targets = stereo::locate_targets(*camera_, frame, detections, check.viewpoint);
  // A background that matches nowhere, such as rippling water, says nothing against targets that mostly do.
  const bool targets_vouch =
      check.is_unrelated && 2 * std::ranges::count_if(targets, &Target::measured) > std::ssize(targets);
  if (!check.misfit.empty() && !targets_vouch) reject("{}", check.misfit);
  return targets;
}

}  // namespace floret
