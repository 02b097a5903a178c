#include "robot/pictures.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "image/draw.hpp"

namespace floret::robot {
namespace {

cv::Scalar status_colour(const Target& target) {
  if (target.ok()) return {80, 230, 80};
  return target.measured() ? cv::Scalar{225, 225, 225} : cv::Scalar{255, 130, 255};
}

}  // namespace

cv::Mat draw_targets(const cv::Mat& left, const std::vector<Target>& targets) {
  cv::Mat image = left.clone();
  int number = 0;
  for (const Target& target : targets) {
    const Box& box = target.detection.box;
    const cv::Rect outline = cv::Rect2f(box.x1, box.y1, box.width(), box.height());
    cv::rectangle(image, outline, status_colour(target));
    const std::string note =
        target.ok() ? fmt::format("{:.0f} mm", target.camera_mm[2]) : std::string(to_string(target.status));
    ++number;
    image::draw_text(image, fmt::format("{} {}", number, note), {outline.x, std::max(10, outline.y - 4)},
                     status_colour(target));
  }
  return image;
}

cv::Mat draw_top_view(const Rig& rig, const std::vector<Flower>& flowers) {
  const auto level = [](const cv::Vec3d& mm) { return cv::Point2d{mm[0], mm[1]}; };
  const cv::Point2d home = level(rig.arm.camera_centre_mm(0));
  const cv::Point2d end = level(rig.arm.camera_centre_mm(rig.rail.travel_mm));
  const cv::Rect2d reach(level(rig.arm.reach_min_mm), level(rig.arm.reach_max_mm));
  cv::Rect2d extent = reach;
  const auto include = [&](const cv::Point2d& mm) { extent |= cv::Rect2d(mm, cv::Size2d{1, 1}); };
  include(home);
  include(end);
  for (const Flower& flower : flowers) include(level(flower.target.arm_mm));

  constexpr int margin_px = 50;
  const double scale = 1100 / std::max(extent.width, extent.height);
  const auto pixel = [&](const cv::Point2d& mm) {
    return cv::Point{margin_px + cvRound((mm.x - extent.x) * scale),
                     margin_px + cvRound((extent.br().y - mm.y) * scale)};
  };
  cv::Mat image(cvRound(extent.height * scale) + 2 * margin_px, cvRound(extent.width * scale) + 2 * margin_px, CV_8UC3,
                cv::Scalar{40, 40, 40});
  const cv::Scalar rail_colour{235, 170, 70};
  const cv::Scalar ink{200, 200, 200};
  cv::rectangle(image, pixel(reach.tl()), pixel(reach.br()), {62, 62, 62}, cv::FILLED);
  cv::line(image, pixel(home), pixel(end), rail_colour, 2, cv::LINE_AA);
  for (const double stop_mm : rig.rail.stops_mm)
    cv::drawMarker(image, pixel(level(rig.arm.camera_centre_mm(stop_mm))), rail_colour, cv::MARKER_SQUARE, 12, 2);
  int number = 0;
  for (const Flower& flower : flowers) {
    const cv::Point at = pixel(level(flower.target.arm_mm));
    cv::circle(image, at, 6, status_colour(flower.target), flower.target.ok() ? cv::FILLED : 1, cv::LINE_AA);
    ++number;
    if (flower.target.ok()) image::draw_text(image, std::to_string(number), at + cv::Point{9, 4}, ink);
  }
  image::draw_text(
      image,
      fmt::format("Arm x to the right, y up. Grey: the reach, {:.0f} x {:.0f} mm. Blue: the rail and its stops. "
                  "Green: ok.",
                  reach.width, reach.height),
      {margin_px, 25}, ink);
  return image;
}

}  // namespace floret::robot
