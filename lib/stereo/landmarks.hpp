#pragma once

#include <deque>

#include "stereo/stereo_camera.hpp"

namespace floret::stereo {

/// How a piece of the scene lies in the two eyes.
struct Sighting {
  cv::Point2d pixel;  ///< In the left one.
  double disparity_px = 0;
  std::optional<double> row_error_px;  ///< How much lower the right eye shows it. A depth image does not say.
};

struct Landmark {
  Patch patch;
  Sighting sighting;
};

/// Pieces of texture, spread over a frame, whose depth is known. They show what the targets alone are too few to show.
class Landmarks {
 public:
  /// Rows up to this far apart are searched at no extra cost.
  static constexpr int usual_row_reach_px = 2;

  /// The camera must outlive it. Some of the targets are tried first, since they are textured and stand in front.
  Landmarks(const StereoCamera& camera, StereoFrame frame, const std::vector<Detection>& targets = {},
            int row_reach_px = usual_row_reach_px);

  /// Tries further places until it has `count`. Returns whether it has them.
  bool grow_to(std::size_t count);

  const StereoFrame& frame() const { return frame_; }
  const std::deque<Landmark>& found() const { return found_; }
  /// How many patches had texture, yet fit nowhere in the right eye.
  int unmatched() const { return unmatched_; }
  /// And how many fit in one place or in several.
  int matched() const { return matched_; }

  /// A patch of another frame, which lies at `pixel` in this one, if it also has about that disparity here.
  std::optional<Sighting> sight(const Patch& patch, const cv::Point2d& pixel, double disparity_px) const;

 private:
  cv::Point next_place();
  std::optional<Sighting> sight_in_depth(const cv::Point2d& pixel) const;
  PatchMatch seek_right(const Patch& patch, const cv::Point2d& pixel, double least_px, double most_px) const;

  const StereoCamera& camera_;
  StereoFrame frame_;
  int row_reach_px_;
  std::vector<cv::Point> target_places_;  ///< Those not tried yet.
  int places_tried_ = 0;
  int matched_ = 0, unmatched_ = 0;
  std::deque<Landmark> found_;
};

}  // namespace floret::stereo
