#include "synth/view.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

#include "synth/surface.hpp"

namespace floret::synth {
namespace {

/// The exact bounds of an ellipsoid's image, from the tangents of its dual conic (Hartley and Zisserman, §8.3).
cv::Rect2f ellipsoid_bounds(const cv::Vec3d& centre, const cv::Matx33d& axes) {
  const cv::Matx33d dual = centre * centre.t() - axes * axes.t();
  if (centre[2] <= 0 || dual(2, 2) <= 0) return {};
  const auto span = [&](int i) {
    const double middle = dual(i, 2) / dual(2, 2);
    const double half = std::sqrt(middle * middle - dual(i, i) / dual(2, 2));
    return cv::Vec2d{middle - half, 2 * half};
  };
  const cv::Vec2d x = span(0);
  const cv::Vec2d y = span(1);
  return cv::Rect2d{x[0], y[0], x[1], y[1]};
}

/// The samples of the tiles whose bounds meet the interval.
cv::Range samples_between(const std::vector<cv::Vec2f>& tiles, float low, float high, int samples) {
  const auto first = std::ranges::find_if(tiles, [&](const cv::Vec2f& tile) { return tile[1] >= low; });
  const auto last = std::find_if(first, tiles.end(), [&](const cv::Vec2f& tile) { return tile[0] > high; });
  return {static_cast<int>(first - tiles.begin()) * Lens::tile_side,
          std::min(samples, static_cast<int>(last - tiles.begin()) * Lens::tile_side)};
}

}  // namespace

Lens::Lens(cv::Size size, const cv::Matx33d& matrix, const std::vector<double>& distortion)
    : size_(size), rays_(size * samples_per_side) {
  const auto pixel = [](int sample) { return (sample + 0.5) / samples_per_side - 0.5; };
  for (int y = 0; y < rays_.rows; ++y) {
    cv::Mat2f row = rays_.row(y);
    if (distortion.empty()) {
      for (int x = 0; x < row.cols; ++x)
        row(x) = cv::Vec2d{(pixel(x) - matrix(0, 2)) / matrix(0, 0), (pixel(y) - matrix(1, 2)) / matrix(1, 1)};
      continue;
    }
    std::vector<cv::Point2f> points(row.cols);
    for (int x = 0; x < row.cols; ++x) points[x] = cv::Point2d(pixel(x), pixel(y));
    cv::undistortPoints(points, points, matrix, distortion, cv::noArray(), cv::noArray(),
                        {cv::TermCriteria::COUNT + cv::TermCriteria::EPS, 50, 1e-3});
    std::ranges::copy(points, row.ptr<cv::Point2f>());
  }
  for (const int axis : {0, 1}) {
    const int samples = axis == 0 ? rays_.cols : rays_.rows;
    auto& bounds = tile_bounds_.at(axis);
    bounds.assign((samples + tile_side - 1) / tile_side, {FLT_MAX, -FLT_MAX});
    for (int y = 0; y < rays_.rows; ++y) {
      for (int x = 0; x < rays_.cols; ++x) {
        cv::Vec2f& tile = bounds[(axis == 0 ? x : y) / tile_side];
        tile = {std::min(tile[0], rays_(y, x)[axis]), std::max(tile[1], rays_(y, x)[axis])};
      }
    }
  }
}

View::View(const Field& field, const cv::Vec3d& centre_mm, const cv::Matx33d& field_from_camera)
    : field_(field), centre_mm_(centre_mm), field_from_camera_(field_from_camera) {
  for (const Part& part : field.parts)
    bounds_.push_back(ellipsoid_bounds(field_from_camera.t() * (cv::Vec3d(part.centre_mm) - centre_mm),
                                       field_from_camera.t() * cv::Matx33d(part.field_from_unit)));
}

cv::Mat View::render(const Lens& lens, const Sensor& sensor, Random& random) const {
  const cv::Mat2f& rays = lens.rays();
  cv::Mat1f depth(rays.size(), FLT_MAX);
  cv::Mat1i nearest(rays.size(), -1);
  for (int index = 0; index < std::ssize(bounds_); ++index) {
    const cv::Rect2f& bounds = bounds_[index];
    const cv::Range columns = samples_between(lens.tile_bounds(0), bounds.x, bounds.br().x, rays.cols);
    const cv::Range rows = samples_between(lens.tile_bounds(1), bounds.y, bounds.br().y, rays.rows);
    for (int y = rows.start; y < rows.end; ++y) {
      for (int x = columns.start; x < columns.end; ++x) {
        const cv::Vec2f& ray = rays(y, x);
        if (!bounds.contains(cv::Point2f(ray))) continue;
        const auto t = intersect(field_.parts[index], centre_mm_, direction(ray[0], ray[1]));
        if (!t || *t >= depth(y, x)) continue;
        depth(y, x) = *t;
        nearest(y, x) = index;
      }
    }
  }

  constexpr int side = Lens::samples_per_side;
  cv::Mat3f light(lens.size(), cv::Vec3f{});
  for (int y = 0; y < rays.rows; ++y) {
    for (int x = 0; x < rays.cols; ++x) {
      const cv::Vec3f towards = direction(rays(y, x)[0], rays(y, x)[1]);
      const float soil_t = (field_.soil_z_mm - centre_mm_[2]) / towards[2];
      const Part* part = depth(y, x) < soil_t ? &field_.parts[nearest(y, x)] : nullptr;
      light(y / side, x / side) += shade(field_, part, centre_mm_ + std::min(depth(y, x), soil_t) * towards);
    }
  }
  cv::GaussianBlur(light, light, {5, 5}, sensor.blur_px);
  cv::Mat3f grain(lens.size());
  cv::RNG(random.bits()).fill(grain.reshape(1), cv::RNG::NORMAL, 0, sensor.noise);
  cv::Mat image;
  cv::addWeighted(light, sensor.gain / (side * side), grain, 1, 0, image, CV_8U);
  return image;
}

Box View::flower_box(int flower, const cv::Matx33d& matrix) const {
  const auto edge = [&](int axis, float slope) {
    return static_cast<float>(matrix(axis, axis) * slope + matrix(axis, 2) + 0.5);
  };
  const cv::Rect2f& bounds = bounds_[flower];
  return {edge(0, bounds.x), edge(1, bounds.y), edge(0, bounds.br().x), edge(1, bounds.br().y)};
}

cv::Vec3d View::flower_point_mm(int flower) const {
  const Part& part = field_.parts[flower];
  const cv::Vec3f outwards = centre_mm_ - part.centre_mm;
  return part.centre_mm + outwards / cv::norm(part.unit_from_field * outwards);
}

std::vector<cv::Vec3f> View::flower_samples_mm(int flower) const {
  constexpr int side = 14;
  const cv::Rect2f& bounds = bounds_[flower];
  std::vector<cv::Vec3f> points_mm;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const cv::Vec3f towards =
          direction(bounds.x + bounds.width * (column + 0.5F) / side, bounds.y + bounds.height * (row + 0.5F) / side);
      if (const auto t = intersect(field_.parts[flower], centre_mm_, towards))
        points_mm.push_back(centre_mm_ + *t * towards);
    }
  }
  return points_mm;
}

std::vector<cv::Vec3f> View::visible(int flower, std::vector<cv::Vec3f> points_mm, const cv::Matx33d& matrix,
                                     cv::Size size) const {
  std::erase_if(points_mm, [&](const cv::Vec3f& point_mm) {
    const cv::Vec3d pixel = matrix * cv::Vec3d(field_from_camera_.t() * (point_mm - centre_mm_));
    return !cv::Rect2d(-0.5, -0.5, size.width, size.height).contains(cv::Point2d(pixel[0], pixel[1]) / pixel[2]);
  });
  for (std::size_t index = 0; index < bounds_.size() && !points_mm.empty(); ++index) {
    if (field_.parts[index].flower == flower || (bounds_[index] & bounds_[flower]).empty()) continue;
    std::erase_if(points_mm, [&](const cv::Vec3f& point_mm) {
      return intersect(field_.parts[index], centre_mm_, point_mm - centre_mm_).value_or(1) < 1;
    });
  }
  return points_mm;
}

}  // namespace floret::synth
