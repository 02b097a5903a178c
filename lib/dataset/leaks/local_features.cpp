#include "dataset/leaks/local_features.hpp"

#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>

namespace floret::dataset {
namespace {

/// Images are brought to the area of a square of this side, at which noise and compression no longer show.
constexpr double working_side = 224;
/// An octave with a shorter side than this has no room for a blob's surroundings.
constexpr int least_octave_side = 24;
constexpr int levels_per_octave = 3;
/// The blur of an octave's first level, in its own pixels.
constexpr double first_blur = 1.1;
/// A weaker difference of Gaussians, in grey levels, is noise.
constexpr float least_response = 0.3F;
/// A blob whose curvatures differ by more than this factor is an edge, along which its position would slide.
constexpr float most_elongation = 20;

/// Bounds the memory and the time for each image.
constexpr int most_features = 256;
/// No cell of a grid may hold more than twice its share, so that sharp print or twigs against the sky leave features
/// for the rest of the view.
constexpr int quota_grid = 4;
constexpr int cell_quota = 2 * most_features / (quota_grid * quota_grid);

/// The surroundings are sampled on a square grid.
constexpr int patch_side = 12;
/// The grid's spacing, in units of the blob's scale, for finding its direction and for describing it.
constexpr float direction_spacing = 1.1F;
constexpr float descriptor_spacing = 1.0F;
/// A blob nearer the border than this many times its scale has too much of its surroundings missing.
constexpr float least_margin = 3;

using GreyPlane = cv::Mat_<float>;
using Patch = cv::Matx<float, patch_side, patch_side>;

struct Blob {
  GreyPlane plane;  ///< The level to sample. `centre` and `scale` are in its pixels.
  cv::Point2f centre;
  float scale = 0;
  float pixel_size = 1;  ///< Of the plane, in working pixels.
  float response = 0;
};

cv::Size working_size_of(cv::Size size) {
  const double factor = working_side / std::sqrt(static_cast<double>(size.width) * size.height);
  return {cvRound(size.width * factor), cvRound(size.height * factor)};
}

GreyPlane working_plane(const cv::Mat& image, cv::Size size) {
  cv::Mat grey;
  cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
  // Halving is much cheaper than one large step by area, and a linear step of less than two hardly aliases.
  while (grey.cols >= 2 * size.width && grey.rows >= 2 * size.height) {
    const cv::Size half = grey.size() / 2;
    cv::resize(grey(cv::Rect{{}, half * 2}), grey, half, 0, 0, cv::INTER_AREA);
  }
  GreyPlane plane;
  grey.convertTo(plane, CV_32F);
  cv::resize(plane, plane, size, 0, 0, cv::INTER_LINEAR);
  return plane;
}

double blur_of_level(double level) { return first_blur * std::exp2(level / levels_per_octave); }

GreyPlane blurred_by(const GreyPlane& plane, double sigma) {
  const int taps = 2 * cvCeil(3 * sigma) + 1;
  GreyPlane result;
  cv::GaussianBlur(plane, result, {taps, taps}, sigma);
  return result;
}

/// OpenCV's own arithmetic asks the processor for its make at each call, which in a virtual machine costs more than
/// a small plane does.
GreyPlane difference_of(const GreyPlane& a, const GreyPlane& b) {
  GreyPlane result(a.size());
  for (int y = 0; y < a.rows; ++y) std::transform(a[y], a[y] + a.cols, b[y], result[y], std::minus{});
  return result;
}

/// Whether a value is above the noise, and further from zero than its eight neighbours. It has no branch, so that the
/// compiler can test many pixels at a time.
bool stands_out_in_layer(const float* above, const float* here, const float* below) {
  const auto strongest_of = [](const float* row) {
    return std::max(std::abs(row[0]), std::max(std::abs(row[-1]), std::abs(row[1])));
  };
  const float beside = std::max(strongest_of(above), strongest_of(below));
  return std::abs(*here) >= std::max(std::max(beside, strongest_of(here)), least_response);
}

/// Whether the middle layer's value is further from zero than its 26 neighbours in position and scale.
bool is_extremum(const GreyPlane* layers, int x, int y) {
  const float value = layers[1](y, x);
  for (const int layer : {1, 0, 2})
    for (int row = y - 1; row <= y + 1; ++row)
      for (int column = x - 1; column <= x + 1; ++column)
        if ((layers[layer](row, column) - value) * value > 0) return false;
  return true;
}

/// The offset in x, y and level to the top of a quadratic through an extremum. None for an edge or a vague top.
std::optional<cv::Vec3f> offset_to_peak(const GreyPlane* layers, int x, int y) {
  const auto at = [&](const cv::Vec3i& step) { return layers[1 + step[2]](y + step[1], x + step[0]); };
  const std::array<cv::Vec3i, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  cv::Vec3f gradient;
  cv::Matx33f hessian;
  for (int i = 0; i < 3; ++i) {
    const cv::Vec3i& u = axes[i];
    gradient[i] = (at(u) - at(-u)) / 2;
    hessian(i, i) = at(u) + at(-u) - 2 * at({});
    for (int j = 0; j < i; ++j) {
      const cv::Vec3i& v = axes[j];
      hessian(i, j) = (at(u + v) - at(u - v) - at(v - u) + at(-u - v)) / 4;
      hessian(j, i) = hessian(i, j);
    }
  }

  const float trace = hessian(0, 0) + hessian(1, 1);
  const float determinant = hessian(0, 0) * hessian(1, 1) - hessian(0, 1) * hessian(0, 1);
  if (trace * trace * most_elongation >= determinant * (most_elongation + 1) * (most_elongation + 1)) return {};
  cv::Vec3f offset = hessian.solve(-gradient, cv::DECOMP_LU);
  if (cv::norm(offset, cv::NORM_INF) > 1) return {};
  return offset;
}

/// Adds the blobs of the octave that starts with `plane`, and returns the next octave's first plane.
GreyPlane add_octave_blobs(const GreyPlane& plane, float pixel_size, std::vector<Blob>& blobs) {
  std::vector<GreyPlane> levels{plane};
  std::vector<GreyPlane> differences;
  for (int level = 1; level < levels_per_octave + 3; ++level) {
    const double added_variance = std::pow(blur_of_level(level), 2) - std::pow(blur_of_level(level - 1), 2);
    levels.push_back(blurred_by(levels.back(), std::sqrt(added_variance)));
    differences.push_back(difference_of(levels[level], levels[level - 1]));
  }

  for (int level = 1; level <= levels_per_octave; ++level) {
    const GreyPlane* layers = &differences[level - 1];
    const int margin = cvCeil(least_margin * blur_of_level(level));
    const int right = plane.cols - margin;
    std::vector<int> stands_out(plane.cols);
    for (int y = margin; y < plane.rows - margin; ++y) {
      const float* above = layers[1][y - 1];
      const float* here = layers[1][y];
      const float* below = layers[1][y + 1];
      for (int x = margin; x < right; ++x) stands_out[x] = stands_out_in_layer(above + x, here + x, below + x);
      for (int x = margin; x < right; ++x) {
        if (stands_out[x] == 0 || !is_extremum(layers, x, y)) continue;
        const std::optional<cv::Vec3f> offset = offset_to_peak(layers, x, y);
        if (!offset) continue;
        blobs.push_back({.plane = levels[level - 1],
                         .centre = {x + (*offset)[0], y + (*offset)[1]},
                         .scale = static_cast<float>(blur_of_level(level + (*offset)[2])),
                         .pixel_size = pixel_size,
                         .response = std::abs(here[x])});
      }
    }
  }

  GreyPlane next;
  cv::resize(levels[levels_per_octave], next, {}, 0.5, 0.5, cv::INTER_NEAREST);
  return next;
}

/// Interpolates linearly. The border repeats outwards.
float grey_at(const GreyPlane& plane, cv::Point2f point) {
  const float x = std::clamp(point.x, 0.F, plane.cols - 1.F);
  const float y = std::clamp(point.y, 0.F, plane.rows - 1.F);
  const int left = std::min(static_cast<int>(x), plane.cols - 2);
  const int top = std::min(static_cast<int>(y), plane.rows - 2);
  const float* upper = plane[top] + left;
  const float* lower = plane[top + 1] + left;
  const float above = upper[0] + (x - left) * (upper[1] - upper[0]);
  const float below = lower[0] + (x - left) * (lower[1] - lower[0]);
  return above + (y - top) * (below - above);
}

float from_patch_centre(int index) { return index - (patch_side - 1) / 2.F; }

/// The blob's surroundings, with `along` from one column to the next.
Patch patch_around(const Blob& blob, cv::Point2f along) {
  const cv::Point2f across{-along.y, along.x};
  Patch patch;
  for (int row = 0; row < patch_side; ++row) {
    const cv::Point2f middle = blob.centre + across * from_patch_centre(row);
    for (int column = 0; column < patch_side; ++column)
      patch(row, column) = grey_at(blob.plane, middle + along * from_patch_centre(column));
  }
  return patch;
}

/// The angle towards the centroid of brightness in a round window (Rosin, 1999).
float direction_of(const Blob& blob) {
  static const Patch moment_weights = [] {
    Patch weights;
    for (int row = 0; row < patch_side; ++row) {
      for (int column = 0; column < patch_side; ++column) {
        const float radius = std::hypot(from_patch_centre(row), from_patch_centre(column)) / (patch_side / 2.F);
        weights(row, column) = from_patch_centre(column) * std::max(0.F, 1 - radius * radius);
      }
    }
    return weights;
  }();
  const Patch patch = patch_around(blob, {direction_spacing * blob.scale, 0});
  return std::atan2(patch.dot(moment_weights.t()), patch.dot(moment_weights));
}

/// Row v and column u hold the strength of v half waves down the patch and u half waves along it.
Patch cosine_coefficients(const Patch& patch) {
  static const Patch waves = [] {
    Patch result;
    for (int wave = 0; wave < patch_side; ++wave)
      for (int i = 0; i < patch_side; ++i) result(wave, i) = std::cos(std::numbers::pi * wave * (i + 0.5) / patch_side);
    return result;
  }();
  return waves * patch * waves.t();
}

/// The 64 lowest frequencies that are free to vary. The four below them go to brightness, direction and mirroring.
const std::vector<cv::Point>& described_frequencies() {
  static const std::vector<cv::Point> frequencies = [] {
    std::vector<cv::Point> all;
    for (int v = 0; v < patch_side; ++v)
      for (int u = 0; u < patch_side; ++u)
        if (u > 1 || v > 1) all.emplace_back(u, v);
    std::ranges::stable_sort(all, {}, [](cv::Point frequency) { return frequency.dot(frequency); });
    all.resize(64);
    return all;
  }();
  return frequencies;
}

LocalFeature describe_blob(const Blob& blob) {
  const float angle = direction_of(blob);
  const cv::Point2f along = cv::Point2f{std::cos(angle), std::sin(angle)} * descriptor_spacing * blob.scale;
  const Patch coefficients = cosine_coefficients(patch_around(blob, along));
  LocalFeature feature{.position = blob.centre * blob.pixel_size,
                       .scale = blob.scale * blob.pixel_size,
                       .turn = static_cast<std::uint8_t>(cvRound(angle * 128 / std::numbers::pi)),
                       .mirrored = coefficients(1, 1) < 0};
  const std::vector<cv::Point>& frequencies = described_frequencies();
  for (std::size_t bit = 0; bit < frequencies.size(); ++bit) {
    // A mirror negates the waves that are odd down the patch.
    const bool negated = feature.mirrored && frequencies[bit].y % 2 == 1;
    const bool positive = coefficients(frequencies[bit].y, frequencies[bit].x) > 0;
    feature.descriptor |= static_cast<std::uint64_t>(positive != negated) << bit;
  }
  return feature;
}

}  // namespace

LocalFeatures local_features_of(const cv::Mat& image) {
  LocalFeatures features{.size = working_size_of(image.size())};
  if (std::min(features.size.width, features.size.height) < least_octave_side) return features;

  std::vector<Blob> blobs;
  GreyPlane plane = blurred_by(working_plane(image, features.size), first_blur);
  for (float pixel_size = 1; std::min(plane.rows, plane.cols) >= least_octave_side; pixel_size *= 2)
    plane = add_octave_blobs(plane, pixel_size, blobs);

  // Large blobs come first among equally strong ones, since they are still there after zooming out.
  std::ranges::stable_sort(blobs, std::greater{},
                           [](const Blob& blob) { return blob.response * blob.scale * blob.pixel_size; });
  features.points.reserve(std::min<std::size_t>(blobs.size(), most_features));
  cv::Matx<int, quota_grid, quota_grid> taken;
  for (const Blob& blob : blobs) {
    const cv::Point2f position = blob.centre * blob.pixel_size;
    int& in_cell = taken(static_cast<int>(position.y * quota_grid / features.size.height),
                         static_cast<int>(position.x * quota_grid / features.size.width));
    if (in_cell == cell_quota) continue;
    ++in_cell;
    features.points.push_back(describe_blob(blob));
    if (features.points.size() == most_features) break;
  }
  return features;
}

}  // namespace floret::dataset
