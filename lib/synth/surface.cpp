#include "synth/surface.hpp"

#include <opencv2/core.hpp>

#include <algorithm>

namespace floret::synth {
namespace {

constexpr int noise_period = 256;

const std::vector<float> noise_lattice = [] {
  Random random{0};
  std::vector<float> values(noise_period * noise_period);
  for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
  return values;
}();

/// Value noise from −1 to 1, with features one unit wide.
float noise(float x, float y, const cv::Vec2f& offset) {
  x += offset[0];
  y += offset[1];
  const int column = cvFloor(x);
  const int row = cvFloor(y);
  const auto at = [](int i, int j) {
    return noise_lattice[(j & (noise_period - 1)) * noise_period + (i & (noise_period - 1))];
  };
  const float u = x - column;
  const float v = y - row;
  const float top = at(column, row) * (1 - u) + at(column + 1, row) * u;
  const float bottom = at(column, row + 1) * (1 - u) + at(column + 1, row + 1) * u;
  return top + v * (bottom - top);
}

float axis_distance(const cv::Vec3f& unit) { return std::sqrt(unit[0] * unit[0] + unit[1] * unit[1]); }

/// Noise that is constant along each ray from a corolla's axis, as its florets are.
float floret_streaks(const Part& part, const cv::Vec3f& unit, float frequency) {
  const float scale = frequency / (axis_distance(unit) + 1e-3F);
  return noise(unit[0] * scale, unit[1] * scale, part.texture_offset);
}

bool is_inside_outline(const Part& part, const cv::Vec3f& unit) {
  switch (part.organ) {
    case Organ::bloom:
      return axis_distance(unit) < 0.97F + 0.3F * floret_streaks(part, unit, 9);
    case Organ::wilted:
      return axis_distance(unit) < 0.95F + 0.4F * floret_streaks(part, unit, 5);
    case Organ::leaf: {
      const float teeth = unit[0] * 7 - cvFloor(unit[0] * 7);
      return std::abs(unit[1]) < (1 - unit[0] * unit[0]) * (0.86F + 0.14F * teeth);
    }
    default:
      return true;
  }
}

cv::Vec3f blend(const cv::Vec3f& from, const cv::Vec3f& to, float share) {
  return from + std::clamp(share, 0.F, 1.F) * (to - from);
}

cv::Vec3f organ_colour(const Part& part, const cv::Vec3f& unit) {
  const auto mottle = [&](float x, float y) { return noise(unit[0] * x, unit[1] * y, part.texture_offset); };
  const float radius = axis_distance(unit);
  switch (part.organ) {
    case Organ::bud:
      return blend({60, 215, 235}, part.bgr, radius * 6 - 1.2F) *
             (0.95F + 0.2F * radius * floret_streaks(part, unit, 4) + 0.25F * mottle(4, 4));
    case Organ::bloom:
      return blend(part.bgr.mul({1, 0.72F, 0.95F}), part.bgr, radius * 1.5F + 0.5F * mottle(3, 3)) *
             (0.92F + 0.25F * radius * floret_streaks(part, unit, 9) + 0.28F * mottle(6, 6));
    case Organ::wilted:
      return blend({60, 95, 140}, part.bgr, radius * 3 + mottle(3, 3)) *
             (0.95F + 0.3F * radius * floret_streaks(part, unit, 5) + 0.35F * mottle(5, 5));
    case Organ::leaf: {
      const float across = std::abs(unit[1]);
      const float ribs = unit[0] * 4 - across * 1.6F;
      const float vein = std::max(1 - across * 11, 0.5F - 4 * std::abs(ribs - cvFloor(ribs) - 0.5F));
      return blend(part.bgr, {130, 185, 150}, 0.7F * vein) * ((unit[1] > 0 ? 1.05F : 0.92F) + 0.13F * mottle(7, 3));
    }
    default:
      return part.bgr * (1 + 0.2F * noise(unit[0] * 3, unit[2] * 5, part.texture_offset));
  }
}

}  // namespace

std::optional<float> intersect(const Part& part, const cv::Vec3f& origin_mm, const cv::Vec3f& direction) {
  const cv::Vec3f origin = part.unit_from_field * (origin_mm - part.centre_mm);
  const cv::Vec3f step = part.unit_from_field * direction;
  // Starting from the closest approach keeps float precise for a thin leaf far away.
  const float per_length = 1 / step.dot(step);
  const float closest_t = -origin.dot(step) * per_length;
  const cv::Vec3f closest = origin + closest_t * step;
  const float inside = 1 - closest.dot(closest);
  if (inside <= 0) return std::nullopt;
  const float half_chord = std::sqrt(inside * per_length);
  for (const float t : {-half_chord, half_chord})
    if (is_inside_outline(part, closest + t * step)) return closest_t + t;
  return std::nullopt;
}

cv::Vec3f shade(const Field& field, const Part* part, const cv::Vec3f& point_mm) {
  const auto patches = [&](float size_mm) {
    return noise(point_mm[0] / size_mm, point_mm[1] / size_mm, field.texture_offset);
  };
  cv::Vec3f colour;
  float facing = -field.to_sun[2];
  if (part) {
    const cv::Vec3f unit = part->unit_from_field * (point_mm - part->centre_mm);
    const cv::Vec3f normal = part->unit_from_field.t() * unit;
    colour = organ_colour(*part, unit);
    facing = std::abs(normal.dot(field.to_sun)) / std::sqrt(normal.dot(normal));
  } else {
    colour = field.soil_bgr * (1 + 0.14F * patches(45) + 0.16F * patches(13) + 0.16F * patches(4.3F));
  }
  const float sunlit = std::clamp(0.9F + 1.2F * patches(140), 0.25F, 1.F);
  const float depth = point_mm[2] / field.soil_z_mm;
  const float under_canopy = 1.12F - 0.35F * depth * depth;
  return colour.mul(field.light_bgr) * (under_canopy * (1 + field.sun_share * (1.25F * facing * sunlit - 1)));
}

}  // namespace floret::synth
