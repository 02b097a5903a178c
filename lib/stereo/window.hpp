#pragma once

#include <floret/detection.hpp>

#include <opencv2/core/mat.hpp>

#include <functional>
#include <vector>

namespace floret::stereo {

/// Gives any part of a rectified BGR image.
using ImageReader = std::function<cv::Mat(const cv::Rect&)>;

/// A box and its surroundings in the left image, sampled on a grid. The core is the box's inscribed ellipse, whose
/// radius is 1.
struct Window {
  /// Between these radii there is none of a target that ends at its box.
  static constexpr float ring_start = 1.15F, ring_end = 1.5F;
  /// Detail is a value less this share of its local mean. Shading differs between two viewpoints; detail differs less.
  static constexpr float shading_share = 0.7F;

  struct Sample {
    cv::Point pixel;
    int cell;    ///< Its index in the grid, whose outer cells hold no sample.
    float u, v;  ///< From the centre, in radii.
    float grey, dx, dy;
    float grey_detail = 0, dx_detail = 0, dy_detail = 0;
    float contrast = 0;  ///< The local variance of `grey`.
    float distinct = 0;  ///< 1 if its colour is common in the core and absent from the ring; 0 if they are alike.
    float weight = 1;    ///< How much it should count before anything is matched.
  };

  Window(const ImageReader& left, const Box& box);

  /// For each of `samples`, the mean of three values over it and its neighbours among them. The fourth place is
  /// scratch.
  template <class Values>
  std::vector<cv::Vec4f> local_means(const std::vector<Sample>& samples, const Values& values) const {
    std::vector<cv::Vec4f> cells(grid.area());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const cv::Vec3f three = values(i);
      cells[samples[i].cell] = {three[0], three[1], three[2], 1};
    }
    return average_cells(samples, cells);
  }

  cv::Rect area, core_area;  ///< The pixels that hold all the samples, and those of the core.
  float radius_px;
  int stride_px;
  cv::Size grid;
  std::vector<Sample> core, ring;

 private:
  std::vector<cv::Vec4f> average_cells(const std::vector<Sample>& samples, const std::vector<cv::Vec4f>& cells) const;
};

/// Brightness, smoothed a little so that it can be interpolated, of an image less one pixel at each edge.
cv::Mat1f smooth_grey(const cv::Mat& bgr);

inline cv::Rect grown(const cv::Rect& rect, int x, int y) {
  return {rect.x - x, rect.y - y, rect.width + 2 * x, rect.height + 2 * y};
}

}  // namespace floret::stereo
