#include "stereo/landmarks.hpp"

#include <opencv2/core.hpp>

#include <algorithm>
#include <span>

#include "stereo/geometry.hpp"

namespace floret::stereo {
namespace {

/// Bounds the work on a frame with little texture.
constexpr int most_landmark_places = 600;
/// The rest of the scene must have its say, in case the targets sway.
constexpr std::size_t most_target_places = 16;
/// The eyes may have turned by this much since their calibration.
constexpr double disparity_slack_px = 4;

std::optional<Sighting> sighting_of(const cv::Point2d& left, const PatchMatch& right) {
  if (!right.pixel) return std::nullopt;
  return Sighting{left, left.x - right.pixel->x, right.pixel->y - left.y};
}

}  // namespace

Landmarks::Landmarks(const StereoCamera& camera, StereoFrame frame, const std::vector<Detection>& targets,
                     int row_reach_px)
    : camera_(camera), frame_(std::move(frame)), row_reach_px_(row_reach_px) {
  std::vector<Box> boxes;
  for (const Detection& target : targets)
    if (target.box.area() > 0 && camera.left.shows(centre_pixel(target.box))) boxes.push_back(target.box);
  std::ranges::stable_sort(boxes, {}, &Box::area);
  for (const Box& box : std::span(boxes).last(std::min(boxes.size(), most_target_places)))
    target_places_.emplace_back(centre_pixel(box));
}

/// After the targets, the R2 sequence (Roberts, 2018), of which any first part covers the image evenly.
cv::Point Landmarks::next_place() {
  constexpr double plastic_number = 1.32471795724;
  if (!target_places_.empty()) {
    const cv::Point place = target_places_.back();
    target_places_.pop_back();
    return place;
  }
  ++places_tried_;
  const double across = std::fmod(places_tried_ / plastic_number, 1);
  const double down = std::fmod(places_tried_ / (plastic_number * plastic_number), 1);
  const StereoCalibration& calibration = camera_.rig.camera;
  // The right eye does not see the left one's first columns.
  const double unseen_px = frame_.depth_mm.empty() ? calibration.disparity_px(camera_.rig.locate.far_mm) : 0;
  const double first_x = Patch::margin + std::max(0.0, unseen_px);
  return {cvRound(std::lerp(first_x, calibration.size.width - Patch::margin, across)),
          cvRound(std::lerp(Patch::margin, calibration.size.height - Patch::margin, down))};
}

bool Landmarks::grow_to(std::size_t count) {
  constexpr double nearest_share = 0.8;
  const double least_px = camera_.far_disparity_px() - disparity_slack_px;
  const double most_px = camera_.rig.camera.disparity_px(nearest_share * camera_.rig.locate.near_mm);
  while (found_.size() < count && places_tried_ < most_landmark_places) {
    const std::optional<Patch> patch = Patch::cut(camera_.left_of(frame_), next_place());
    if (!patch) continue;
    std::optional<Sighting> sighting;
    if (frame_.depth_mm.empty()) {
      const PatchMatch match = seek_right(*patch, patch->pixel(), least_px, most_px);
      ++(match.pixel || match.repeats ? matched_ : unmatched_);
      sighting = sighting_of(patch->pixel(), match);
    } else {
      sighting = sight_in_depth(patch->pixel());
    }
    if (sighting) found_.push_back({*patch, *sighting});
  }
  return found_.size() >= count;
}

std::optional<Sighting> Landmarks::sight(const Patch& patch, const cv::Point2d& pixel, double disparity_px) const {
  const double least_px = disparity_px - disparity_slack_px;
  const double most_px = disparity_px + disparity_slack_px;
  if (frame_.depth_mm.empty()) return sighting_of(pixel, seek_right(patch, pixel, least_px, most_px));
  const std::optional<Sighting> sighting = sight_in_depth(pixel);
  if (!sighting || sighting->disparity_px < least_px || sighting->disparity_px > most_px) return std::nullopt;
  return sighting;
}

PatchMatch Landmarks::seek_right(const Patch& patch, const cv::Point2d& pixel, double least_px, double most_px) const {
  const cv::Point first{cvFloor(std::max(0.0, pixel.x - most_px)), cvRound(pixel.y) - row_reach_px_};
  const cv::Size size{cvCeil(pixel.x - least_px) - first.x + 1, 2 * row_reach_px_ + 1};
  return patch.find(camera_.right_of(frame_), {first, size});
}

/// The mean of nine depths over the patch, if they are those of one surface.
std::optional<Sighting> Landmarks::sight_in_depth(const cv::Point2d& pixel) const {
  constexpr int spacing_px = Patch::side / 3;
  constexpr double most_relief_px = 3;
  std::vector<double> disparities_px;
  for (const int y : {-spacing_px, 0, spacing_px}) {
    for (const int x : {-spacing_px, 0, spacing_px}) {
      const float depth_mm = frame_.depth_mm.at<float>(cv::Point(pixel) + cv::Point{x, y});
      if (!is_depth(depth_mm)) return std::nullopt;
      disparities_px.push_back(camera_.rig.camera.disparity_px(depth_mm));
    }
  }
  const auto [least_px, most_px] = std::ranges::minmax(disparities_px);
  if (most_px - least_px > most_relief_px) return std::nullopt;
  return Sighting{pixel, cv::mean(disparities_px)[0]};
}

}  // namespace floret::stereo
