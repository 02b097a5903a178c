#pragma once

#include <floret/detection.hpp>

#include <opencv2/core/mat.hpp>

#include <optional>
#include <vector>

#include "synth/field.hpp"

namespace floret::synth {

/// The directions in which a camera's pixels look.
class Lens {
 public:
  static constexpr int samples_per_side = 2;  ///< Of each pixel.
  static constexpr int tile_side = 16;        ///< In samples.

  /// Takes OpenCV's camera matrix and distortion coefficients; without any, it is a pinhole.
  Lens(cv::Size size, const cv::Matx33d& matrix, const std::vector<double>& distortion = {});

  cv::Size size() const { return size_; }
  /// x/z and y/z of each sample.
  const cv::Mat2f& rays() const { return rays_; }
  /// The bounds of the rays in each column of tiles, and in each row.
  const std::vector<cv::Vec2f>& tile_bounds(int axis) const { return tile_bounds_.at(axis); }

 private:
  cv::Size size_;
  cv::Mat2f rays_;
  std::array<std::vector<cv::Vec2f>, 2> tile_bounds_;
};

struct Sensor {
  double gain = 1;
  double blur_px = 0.5;  ///< The σ of the lens's Gaussian spread.
  double noise = 2;      ///< The σ in grey levels.
};

/// A flower that is over 90% hidden or cropped gets no label.
constexpr bool earns_label(std::size_t visible_samples, std::size_t samples) {
  return visible_samples > 0 && 10 * visible_samples >= samples;
}

/// A field seen from one place. The field must outlive it.
class View {
 public:
  View(const Field& field, const cv::Vec3d& centre_mm, const cv::Matx33d& field_from_camera = cv::Matx33d::eye());

  /// An 8-bit BGR image.
  cv::Mat render(const Lens& lens, const Sensor& sensor, Random& random) const;

  /// The bounds of the whole flower, hidden or not, in the image of a pinhole camera.
  Box flower_box(int flower, const cv::Matx33d& matrix) const;
  /// Where the ray through the flower's centre meets its surface, in the field's frame.
  cv::Vec3d flower_point_mm(int flower) const;
  /// Points of the flower, spread evenly over its image.
  std::vector<cv::Vec3f> flower_samples_mm(int flower) const;
  /// Those of a flower's points that fall within a pinhole camera's image and that nothing else hides.
  std::vector<cv::Vec3f> visible(int flower, std::vector<cv::Vec3f> points_mm, const cv::Matx33d& matrix,
                                 cv::Size size) const;

 private:
  cv::Vec3f direction(float x, float y) const { return field_from_camera_ * cv::Vec3f{x, y, 1}; }

  const Field& field_;
  cv::Vec3f centre_mm_;
  cv::Matx33f field_from_camera_;
  std::vector<cv::Rect2f> bounds_;  ///< Of each part, in x/z and y/z.
};

}  // namespace floret::synth
