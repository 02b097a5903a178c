#pragma once

// The pixel arithmetic of augmentation, shared by the CPU and the GPU. It uses only correctly rounded operations, and
// is compiled without fused multiply-adds, so that both give the same bytes.

#include <cmath>
#include <cstdint>

#include "core/simd.hpp"
#include "image/padding.hpp"

namespace floret::augment {

/// Everything that turns source images into one training image.
struct RenderPlan {
  static constexpr int max_patches = 4;

  /// A source image on the canvas, which is never built. Only [left, right) × [top, bottom) of it shows.
  struct Tile {
    const std::uint8_t* pixels = nullptr;  ///< Packed BGR
    int width = 0, x = 0, y = 0;           ///< Of the whole image
    int left = 0, top = 0, right = 0, bottom = 0;
  };

  /// Hides [left, right) × [top, bottom) of the result.
  struct Patch {
    int left = 0, top = 0, right = 0, bottom = 0;
    float red = 0, green = 0, blue = 0;
  };

  int width = 0, height = 0;
  Tile tiles[4];                  ///< Top left, top right, bottom left and bottom right of the split
  int split_x = 0, split_y = 0;   ///< On the canvas
  float canvas_from_result[6]{};  ///< Row-major 2×3, with pixel centres at integers
  float hue_gain = 1, hue_shift = 0, saturation_gain = 1, value_gain = 1;  ///< Hue runs from 0 to 180
  float brightness_shift = 0, noise_sigma = 0;                             ///< In grey levels
  std::uint32_t noise_seed = 0;
  Patch patches[max_patches];

  FLORET_KERNEL bool shifts_colour() const {
    return hue_gain != 1 || hue_shift != 0 || saturation_gain != 1 || value_gain != 1;
  }
};

/// Levels from 0 to 255.
struct Rgb {
  float red, green, blue;
};

namespace render {

FLORET_KERNEL float rounded(float value) { return floorf(value + 0.5F); }

/// The canvas pixel at or before the position that a result pixel shows, and the way from it to the next.
struct Position {
  int x, y;
  float right, down;
};

FLORET_KERNEL Position position(const RenderPlan& plan, int x, int y) {
  const float* m = plan.canvas_from_result;
  const float u = m[0] * x + (m[1] * y + m[2]);
  const float v = m[3] * x + (m[4] * y + m[5]);
  return {static_cast<int>(floorf(u)), static_cast<int>(floorf(v)), u - floorf(u), v - floorf(v)};
}

FLORET_KERNEL const RenderPlan::Tile& tile_at(const RenderPlan& plan, int x, int y) {
  return plan.tiles[2 * (y >= plan.split_y) + (x >= plan.split_x)];
}

/// A canvas pixel with blue in the low byte.
FLORET_KERNEL std::uint32_t canvas_pixel(const RenderPlan& plan, int x, int y) {
  const RenderPlan::Tile& tile = tile_at(plan, x, y);
  if (x < tile.left || x >= tile.right || y < tile.top || y >= tile.bottom) return image::padding_grey * 0x010101U;
  const std::uint8_t* pixel = tile.pixels + 3 * ((y - tile.y) * tile.width + x - tile.x);
  return pixel[0] | pixel[1] << 8U | pixel[2] << 16U;
}

/// The four canvas pixels round a position.
struct Taps {
  std::uint32_t top_left, top_right, bottom_left, bottom_right;
};

FLORET_KERNEL Taps taps(const RenderPlan& plan, int x, int y) {
  return {canvas_pixel(plan, x, y), canvas_pixel(plan, x + 1, y), canvas_pixel(plan, x, y + 1),
          canvas_pixel(plan, x + 1, y + 1)};
}

FLORET_KERNEL float byte_of(std::uint32_t word, int shift) { return static_cast<int>(word >> shift & 255U); }

FLORET_KERNEL float blend_byte(const Taps& taps, int shift, float right, float down) {
  const float top = byte_of(taps.top_left, shift) * (1 - right) + byte_of(taps.top_right, shift) * right;
  const float bottom = byte_of(taps.bottom_left, shift) * (1 - right) + byte_of(taps.bottom_right, shift) * right;
  return rounded(top + (bottom - top) * down);
}

FLORET_KERNEL Rgb blend(const Taps& taps, float right, float down) {
  return {blend_byte(taps, 16, right, down), blend_byte(taps, 8, right, down), blend_byte(taps, 0, right, down)};
}

/// How far a channel lies below the value, as a share of the chroma; `sector` is its place on the six-part hue circle.
FLORET_KERNEL float hue_ramp(float sector) {
  const float wrapped = sector >= 6 ? sector - 6 : sector;
  return bounded(lesser(wrapped, 4 - wrapped), 0.F, 1.F);
}

/// Goes through 8-bit HSV and truncates there, as the published recipes do.
FLORET_KERNEL Rgb shift_colour(const RenderPlan& plan, Rgb in) {
  const float top = greater(in.red, greater(in.green, in.blue));
  const float range = top - lesser(in.red, lesser(in.green, in.blue));
  const float from_red = in.green - in.blue;
  const float from_green = in.blue - in.red + 2 * range;
  const float from_blue = in.red - in.green + 4 * range;
  const float off_red = top == in.green ? from_green : from_blue;
  float hue = rounded(30 * (top == in.red ? from_red : off_red) / greater(range, 1.F));
  hue = (hue < 0 ? hue + 180 : hue) * plan.hue_gain + plan.hue_shift;
  const float sector = floorf(hue - 180 * floorf(hue * (1.F / 180))) * (1.F / 30);
  const float saturation = floorf(lesser(rounded(255 * range / greater(top, 1.F)) * plan.saturation_gain, 255.F));
  const float value = floorf(lesser(top * plan.value_gain, 255.F));
  const float chroma = value * saturation * (1.F / 255);
  return {value - chroma * hue_ramp(sector + 5), value - chroma * hue_ramp(sector + 3),
          value - chroma * hue_ramp(sector + 1)};
}

FLORET_KERNEL Rgb occlude(const RenderPlan::Patch& patch, int x, int y, Rgb in) {
  const bool hidden = (x >= patch.left) & (x < patch.right) & (y >= patch.top) & (y < patch.bottom);
  return {hidden ? patch.red : in.red, hidden ? patch.green : in.green, hidden ? patch.blue : in.blue};
}

/// Nearly normal: the sum of the four bytes of a hash (MurmurHash3's finaliser), scaled to unit variance.
FLORET_KERNEL float unit_noise(std::uint32_t key) {
  key = (key ^ key >> 16U) * 0x85ebca6bU;
  key = (key ^ key >> 13U) * 0xc2b2ae35U;
  key ^= key >> 16U;
  constexpr int mean = 510;  // of the sum of four uniform bytes, as is the deviation
  constexpr float deviation = 147.8F;
  return (byte_of(key, 0) + byte_of(key, 8) + byte_of(key, 16) + byte_of(key, 24) - mean) * (1 / deviation);
}

FLORET_KERNEL Rgb add_noise(const RenderPlan& plan, int x, int y, Rgb in) {
  const std::uint32_t key = plan.noise_seed + 3 * (y * plan.width + x);
  return {in.red + plan.noise_sigma * unit_noise(key), in.green + plan.noise_sigma * unit_noise(key + 1),
          in.blue + plan.noise_sigma * unit_noise(key + 2)};
}

FLORET_KERNEL std::uint8_t to_level(const RenderPlan& plan, float value) {
  return static_cast<int>(bounded(value + plan.brightness_shift, 0.F, 255.F) + 0.5F);  // NOLINT(*-incorrect-roundings)
}

FLORET_KERNEL void store(const RenderPlan& plan, Rgb colour, std::uint8_t* rgb) {
  rgb[0] = to_level(plan, colour.red);
  rgb[1] = to_level(plan, colour.green);
  rgb[2] = to_level(plan, colour.blue);
}

}  // namespace render

/// Renders a batch, one pixel an item, into packed RGB. The plans share one size.
struct RenderPixels {
  const RenderPlan* plans;
  std::uint8_t* rgb;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const int width = plans->width;
    const int area = width * plans->height;
    const RenderPlan& plan = plans[item / area];
    const int pixel = item % area;
    const int x = pixel % width;
    const int y = pixel / width;
    const render::Position at = render::position(plan, x, y);
    Rgb colour = render::blend(render::taps(plan, at.x, at.y), at.right, at.down);
    if (plan.shifts_colour()) colour = render::shift_colour(plan, colour);
    for (const RenderPlan::Patch& patch : plan.patches) colour = render::occlude(patch, x, y, colour);
    if (plan.noise_sigma > 0) colour = render::add_noise(plan, x, y, colour);
    render::store(plan, colour, rgb + 3 * item);
  }
};

}  // namespace floret::augment
