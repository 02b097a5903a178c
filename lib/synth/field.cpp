#include "synth/field.hpp"

#include <opencv2/core.hpp>

#include <algorithm>

namespace floret::synth {
namespace {

constexpr double flowers_per_m2 = 60, undergrowth_per_m2 = 330, stray_leaves_per_m2 = 45;
constexpr double flower_spacing_mm = 50, undergrowth_height_mm = 220;

cv::Vec3d level_direction(Random& random) {
  const double angle = random.uniform(0, 2 * CV_PI);
  return {std::cos(angle), std::sin(angle), 0};
}

cv::Vec3d tilted_down(double most, Random& random) {
  const double slope = random.uniform(0, most);
  return cv::normalize(cv::Vec3d{0, 0, 1} + slope * level_direction(random));
}

cv::Vec3f colour_between(const cv::Vec3d& one, const cv::Vec3d& other, Random& random) {
  const cv::Vec3d hue = one + random.uniform() * (other - one);
  return hue * random.uniform(0.85, 1.1);
}

cv::Vec2f texture_patch(Random& random) { return cv::Vec2d{random.uniform(0, 256), random.uniform(0, 256)}; }

/// The third semi-axis lies along `axis`.
Part make_part(Organ organ, const cv::Vec3d& centre_mm, const cv::Vec3d& axis, const cv::Vec3d& radii_mm,
               const cv::Vec3f& bgr, Random& random, const cv::Vec3d& along = {1, 0, 0}) {
  const cv::Vec3d y = cv::normalize(axis.cross(along));
  const cv::Vec3d x = y.cross(axis);
  const cv::Matx33d axes =
      cv::Matx33d{x[0], y[0], axis[0], x[1], y[1], axis[1], x[2], y[2], axis[2]} * cv::Matx33d::diag(radii_mm);
  return {organ, -1, centre_mm, axes, axes.inv(), bgr, texture_patch(random)};
}

Part make_corolla(const cv::Vec3d& centre_mm, Random& random) {
  const double stage = random.uniform();
  const double size = random.uniform(0.87, 1.13);
  const cv::Vec3d axis = tilted_down(0.35, random);
  if (stage < 0.23)
    return make_part(Organ::bud, centre_mm, axis, size * cv::Vec3d{14, 14, 11},
                     colour_between({105, 205, 160}, {125, 215, 195}, random), random);
  if (stage < 0.75)
    return make_part(Organ::bloom, centre_mm, axis, size * cv::Vec3d{19, 19, 10},
                     colour_between({15, 130, 250}, {25, 185, 250}, random), random);
  return make_part(Organ::wilted, centre_mm, axis, size * cv::Vec3d{16, 16, 9},
                   colour_between({30, 35, 175}, {42, 48, 135}, random), random);
}

cv::Vec3f foliage_colour(Random& random) { return colour_between({48, 108, 48}, {70, 140, 92}, random); }

Part make_leaf(const cv::Vec3d& base_mm, Random& random) {
  const double half_length_mm = random.uniform(26, 50);
  const double rise = random.uniform(-0.15, 0.5);
  const cv::Vec3d along = cv::normalize(level_direction(random) - cv::Vec3d{0, 0, rise});
  const cv::Vec3d normal = tilted_down(0.5, random);
  const cv::Vec3d radii_mm{half_length_mm, half_length_mm * random.uniform(0.3, 0.4), 0.5};
  const cv::Vec3f bgr = foliage_colour(random);
  return make_part(Organ::leaf, base_mm + half_length_mm * along, cv::normalize(normal - normal.dot(along) * along),
                   radii_mm, bgr, random, along);
}

void add_plant(Field& field, int flower, Random& random) {
  const Part corolla = field.parts[flower];
  const cv::Vec3d down_mm = corolla.field_from_unit * cv::Vec3f{0, 0, 1};
  const cv::Vec3d head_mm = cv::Vec3d(corolla.centre_mm) + 1.2 * down_mm;
  const cv::Vec3f bgr = foliage_colour(random) * 1.15;
  field.parts.push_back(make_part(Organ::involucre, head_mm, cv::normalize(down_mm), {10, 10, 11}, bgr, random));
  field.parts.back().flower = flower;

  // A stem is a chain of spindles that overlap, each short enough to cover few pixels.
  constexpr double joint_mm = 90;
  cv::Vec3d top_mm = head_mm;
  while (top_mm[2] < field.soil_z_mm) {
    const cv::Vec3d direction = tilted_down(0.18, random);
    field.parts.push_back(make_part(Organ::stem, top_mm + 0.5 * joint_mm * direction, direction,
                                    {2.4, 2.4, 0.6 * joint_mm}, bgr, random));
    field.parts.push_back(make_leaf(top_mm + random.uniform(0.4, 1) * joint_mm * direction, random));
    top_mm += joint_mm * direction;
  }
}

}  // namespace

Field grow_field(const cv::Rect2d& area_mm, double near_mm, double far_mm, Random& random) {
  Field field;
  field.soil_z_mm = static_cast<float>(far_mm + undergrowth_height_mm);
  field.soil_bgr = colour_between({72, 98, 125}, {118, 145, 168}, random);
  const double warmth = random.uniform(-0.08, 0.08);
  const double brightness = random.uniform(0.7, 1.15);
  field.light_bgr = brightness * cv::Vec3d{1 - warmth, 1, 1 + warmth};
  field.to_sun = -tilted_down(1, random);
  field.sun_share = static_cast<float>(random.uniform(0.15, 0.55));
  field.texture_offset = texture_patch(random);

  const auto count = [&](double per_m2) { return cvRound(area_mm.area() * 1e-6 * per_m2); };
  const auto somewhere = [&](double top_mm, double bottom_mm) {
    return cv::Vec3d{area_mm.x + random.uniform(0, area_mm.width), area_mm.y + random.uniform(0, area_mm.height),
                     random.uniform(top_mm, bottom_mm)};
  };
  for (int i = 0; i < count(flowers_per_m2); ++i) {
    // The depths bound the flowers' tops, which stand about 12 mm above their centres.
    const cv::Vec3f centre_mm = somewhere(near_mm + 14, far_mm);
    const auto crowds = [&](const Part& other) { return cv::norm(other.centre_mm - centre_mm) < flower_spacing_mm; };
    if (std::ranges::any_of(field.parts, crowds)) continue;
    field.parts.push_back(make_corolla(centre_mm, random));
    field.parts.back().flower = field.flowers++;
  }
  for (int flower = 0; flower < field.flowers; ++flower) add_plant(field, flower, random);
  for (int i = 0; i < count(stray_leaves_per_m2); ++i)
    field.parts.push_back(make_leaf(somewhere(near_mm, far_mm), random));
  for (int i = 0; i < count(undergrowth_per_m2); ++i)
    field.parts.push_back(make_leaf(somewhere(far_mm, field.soil_z_mm), random));
  return field;
}

}  // namespace floret::synth
