#pragma once

#include "stereo/window.hpp"

namespace floret::stereo {

struct Peak {
  float disparity_px, score;
};

/// Compares a window's core with the other image along its rows, by the direction of the gradient. That ignores
/// exposure, and a hidden part adds noise to the score but no bias.
class RowSearch {
 public:
  /// The other calls take this window, or a copy of it with other weights.
  RowSearch(const Window& window, const ImageReader& left, const ImageReader& right, cv::Range disparities);

  /// The local maxima of the score, which runs from −1 to 1, best first.
  std::vector<Peak> peaks(const Window& window) const;
  /// Whether the part of the right image at this disparity, sought in the left one, is found at the window again.
  bool leads_back(const Window& window, int disparity_px) const;

 private:
  /// Gradients scaled to about unit length, or less where they are as faint as noise.
  struct Directions {
    Directions(const ImageReader& image, const cv::Rect& part);
    cv::Point origin;
    cv::Mat1f x, y;
  };

  /// The score of `from`, read `shift` columns from each sample, at each place in `along`.
  std::vector<float> correlate(const Window& window, const Directions& from, int shift, const Directions& along) const;

  const ImageReader& left_;
  cv::Range disparities_;
  Directions core_, right_;
};

}  // namespace floret::stereo
