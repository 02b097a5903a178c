#pragma once

#include <opencv2/core/matx.hpp>
#include <opencv2/core/types.hpp>

#include <array>
#include <vector>

#include "core/random.hpp"

namespace floret::synth {

/// The bloom stages, in the order of their class ids.
inline constexpr std::array<const char*, 3> stage_names{"bud", "bloom", "wilted"};

/// The first three are the stages.
enum class Organ { bud, bloom, wilted, involucre, leaf, stem };

/// One organ of a plant: an ellipsoid, from which its kind may cut a ragged or pointed outline.
struct Part {
  Organ organ = Organ::leaf;
  int flower = -1;  ///< The index of the flower that it belongs to, if any.
  cv::Vec3f centre_mm;
  cv::Matx33f field_from_unit;  ///< Its columns are the semi-axes.
  cv::Matx33f unit_from_field;
  cv::Vec3f bgr;
  cv::Vec2f texture_offset;
};

/// A patch of safflower. The field's frame is that of a camera above it: x along the row, z down, in millimetres.
struct Field {
  std::vector<Part> parts;  ///< The corollas come first, so flower i is parts[i].
  int flowers = 0;
  float soil_z_mm = 0;
  cv::Vec3f soil_bgr, light_bgr;
  cv::Vec3f to_sun;
  float sun_share = 0;  ///< Of the light; the rest comes from the sky.
  cv::Vec2f texture_offset;
};

/// Grows plants over `area_mm`, with their flowers between the two depths.
Field grow_field(const cv::Rect2d& area_mm, double near_mm, double far_mm, Random& random);

}  // namespace floret::synth
