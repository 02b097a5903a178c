#include "augment/augment.hpp"

#include <opencv2/core.hpp>

#include <bit>
#include <limits>

namespace floret::augment {
namespace {

// A box is dropped unless it passes these three, which are upstream's.
constexpr float least_thickness_px = 2;
constexpr float most_elongation = 100;
constexpr double least_visible_share = 0.1;

/// Of augment.occlusion_side, so that no patch is too small to hide anything.
constexpr double least_patch_share = 0.25;

using Affine = cv::Matx33d;  // with pixel edges at integers

Affine translation(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }
Affine linear_map(double xx, double xy, double yx, double yy) { return {xx, xy, 0, yx, yy, 0, 0, 0, 1}; }

template <class Rectangle>
Box as_box(const Rectangle& r) {
  return {float(r.left), float(r.top), float(r.right), float(r.bottom)};
}

Box mapped_bounds(const Affine& map, const Box& box) {
  constexpr float far = std::numeric_limits<float>::max();
  Box bounds{far, far, -far, -far};
  for (const double x : {box.x1, box.x2}) {
    for (const double y : {box.y1, box.y2}) {
      const cv::Vec3f p = map * cv::Vec3d(x, y, 1);
      bounds = {std::min(bounds.x1, p[0]), std::min(bounds.y1, p[1]), std::max(bounds.x2, p[0]),
                std::max(bounds.y2, p[1])};
    }
  }
  return bounds;
}

RenderPlan::Tile place_tile(cv::Size size, cv::Point corner, const cv::Rect& room) {
  const cv::Rect shown = cv::Rect(corner, size) & room;
  return {nullptr, size.width, corner.x, corner.y, shown.x, shown.y, shown.br().x, shown.br().y};
}

/// The corner at which one of the image's labels lies in `view`, and the image covers as much of `view` as it can.
cv::Point corner_showing_label(const AugmentSource& image, const cv::Rect& view, Random& random) {
  const Box& box = image.labels[random.below(image.labels.size())].box;
  const auto along = [&](double centre, int side, int start, int length) {
    const auto [low, high] = std::minmax({start, start + length - side});
    return std::clamp(cvRound(start + random.uniform() * length - centre * side), low, high);
  };
  return {along((box.x1 + box.x2) / 2, image.size.width, view.x, view.width),
          along((box.y1 + box.y2) / 2, image.size.height, view.y, view.height)};
}

/// Four images meet at a random point of a canvas twice the result's size. Returns that size.
cv::Size lay_mosaic(AugmentedSample& sample, std::span<const AugmentSource> images, int index, double focus,
                    Random& random) {
  RenderPlan& plan = sample.plan;
  const cv::Size canvas{2 * plan.width, 2 * plan.height};
  const cv::Rect view{plan.width / 2, plan.height / 2, plan.width, plan.height};  // of the result, before any zoom
  plan.split_x = view.x + random.below(view.width);
  plan.split_y = view.y + random.below(view.height);
  const int own_quadrant = random.below(4);
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    const AugmentSource& image =
        images[sample.sources.emplace_back(quadrant == own_quadrant ? index : random.below(images.size()))];
    const bool is_left = quadrant % 2 == 0;
    const bool is_top = quadrant < 2;
    const cv::Rect room{cv::Point{plan.split_x, plan.split_y},
                        cv::Point{is_left ? 0 : canvas.width, is_top ? 0 : canvas.height}};
    cv::Point corner{plan.split_x - (is_left ? image.size.width : 0), plan.split_y - (is_top ? image.size.height : 0)};
    if (focus > 0 && random.chance(focus) && !image.labels.empty() && !(room & view).empty())
      corner = corner_showing_label(image, room & view, random);
    plan.tiles[quadrant] = place_tile(image.size, corner, room);
  }
  return canvas;
}

cv::Size lay_single(AugmentedSample& sample, cv::Size size, int index) {
  RenderPlan& plan = sample.plan;
  const cv::Size canvas{plan.width, plan.height};
  sample.sources = {index};
  plan.split_x = std::numeric_limits<int>::max();
  plan.split_y = plan.split_x;
  plan.tiles[0] = place_tile(size, {(canvas.width - size.width) / 2, (canvas.height - size.height) / 2}, {{}, canvas});
  return canvas;
}

Affine draw_result_from_canvas(const AugmentOptions& options, cv::Size canvas, cv::Size size, Random& random) {
  const auto within = [&](double limit) { return random.uniform(-limit, limit); };
  const auto radians = [&](double degrees) { return within(degrees) * std::numbers::pi / 180; };

  Affine map = translation(-canvas.width / 2.0, -canvas.height / 2.0);
  const auto then = [&](const Affine& step) { map = step * map; };
  if (random.chance(options.quarter_turn))
    for (int turns = 1 + random.below(3); turns > 0; --turns) then(linear_map(0, -1, 1, 0));
  if (random.chance(options.flip_lr)) then(linear_map(-1, 0, 0, 1));
  if (random.chance(options.flip_ud)) then(linear_map(1, 0, 0, -1));

  const double zoom = 1 + within(options.scale);
  const double angle = radians(options.degrees);
  then(linear_map(zoom * std::cos(angle), -zoom * std::sin(angle), zoom * std::sin(angle), zoom * std::cos(angle)));
  const double shear_x = std::tan(radians(options.shear));
  const double shear_y = std::tan(radians(options.shear));
  then(linear_map(1, shear_x, shear_y, 1));
  const double centre_x = 0.5 + within(options.translate);
  const double centre_y = 0.5 + within(options.translate);
  then(translation(centre_x * size.width, centre_y * size.height));

  if (random.chance(options.crop)) {
    const double side = random.uniform(options.crop_side, 1);
    const double left = random.uniform(0, 1 - side);
    const double top = random.uniform(0, 1 - side);
    then(linear_map(1 / side, 0, 0, 1 / side) * translation(-left * size.width, -top * size.height));
  }
  return map;
}

void draw_colour(const AugmentOptions& options, RenderPlan& plan, Random& random) {
  const double hue = random.uniform(-options.hue, options.hue);
  if (options.hue_multiplies.value_or(false))
    plan.hue_gain = 1 + hue;
  else
    plan.hue_shift = 180 * hue;
  plan.saturation_gain = 1 + random.uniform(-options.saturation, options.saturation);
  plan.value_gain = 1 + random.uniform(-options.value, options.value);
  if (random.chance(options.brightness)) plan.brightness_shift = random.uniform(-1, 1) * options.brightness_levels;
  if (random.chance(options.noise)) {
    plan.noise_sigma = random.uniform(0, options.noise_sigma);
    plan.noise_seed = static_cast<std::uint32_t>(random.bits());
  }
}

void draw_patches(const AugmentOptions& options, RenderPlan& plan, Random& random) {
  if (!random.chance(options.occlusion)) return;
  const auto side = [&](int whole) {
    return static_cast<int>(whole * options.occlusion_side * random.uniform(least_patch_share, 1));
  };
  for (RenderPlan::Patch& patch : std::span(plan.patches, 1 + random.below(RenderPlan::max_patches))) {
    const int width = side(plan.width);
    const int height = side(plan.height);
    const int left = random.below(plan.width - width + 1);
    const int top = random.below(plan.height - height + 1);
    patch = {left, top, left + width, top + height};
    for (float* level : {&patch.red, &patch.green, &patch.blue}) *level = random.below(256);
  }
}

/// By inclusion and exclusion, since patches may overlap.
float unhidden_area(const RenderPlan& plan, const Box& box) {
  float area = 0;
  for (unsigned subset = 0; subset < 1U << unsigned{RenderPlan::max_patches}; ++subset) {
    Box common = box;
    for (unsigned i = 0; i < RenderPlan::max_patches; ++i)
      if (subset >> i & 1U) common = clipped(common, as_box(plan.patches[i]));
    area += std::popcount(subset) % 2 == 0 ? common.area() : -common.area();
  }
  return area;
}

void follow_labels(AugmentedSample& sample, std::span<const AugmentSource> images, const Affine& result_from_canvas) {
  const RenderPlan& plan = sample.plan;
  for (std::size_t i = 0; i < sample.sources.size(); ++i) {
    const AugmentSource& image = images[sample.sources[i]];
    const RenderPlan::Tile& tile = plan.tiles[i];
    for (const Label& label : image.labels) {
      const Box on_canvas = shifted(scaled(label.box, image.size.width, image.size.height), tile.x, tile.y);
      const Box box = clipped(mapped_bounds(result_from_canvas, clipped(on_canvas, as_box(tile))),
                              {0, 0, float(plan.width), float(plan.height)});
      const float thickness = std::min(box.width(), box.height());
      const float length = std::max(box.width(), box.height());
      if (thickness > least_thickness_px && length < most_elongation * thickness &&
          unhidden_area(plan, box) > least_visible_share * mapped_bounds(result_from_canvas, on_canvas).area())
        sample.labels.push_back({box, label.class_id});
    }
  }
}

}  // namespace

AugmentedSample draw_sample(const AugmentOptions& options, std::span<const AugmentSource> images, int index,
                            cv::Size size, Random& random) {
  AugmentedSample sample{.plan = {.width = size.width, .height = size.height}};
  const cv::Size canvas = random.chance(options.mosaic) ? lay_mosaic(sample, images, index, options.focus, random)
                                                        : lay_single(sample, images[index].size, index);
  const Affine result_from_canvas = draw_result_from_canvas(options, canvas, size, random);
  const Affine between_centres = translation(-0.5, -0.5) * result_from_canvas.inv() * translation(0.5, 0.5);
  std::copy_n(between_centres.val, 6, sample.plan.canvas_from_result);
  draw_colour(options, sample.plan, random);
  draw_patches(options, sample.plan, random);
  follow_labels(sample, images, result_from_canvas);
  return sample;
}

}  // namespace floret::augment
