#include "augment/render.hpp"

#include <array>
#include <cstring>

namespace floret::augment {
namespace {

/// A run of pixels of one row, with one array for each quantity.
class RenderRun {
 public:
  static constexpr int capacity = 128;

  RenderRun(const RenderPlan& plan, int x, int y)
      : plan_(plan), x_(x), y_(y), size_(lesser(capacity, plan.width - x)) {}

  void draw(std::uint8_t* __restrict rgb) {
    const RenderPlan plan = plan_;  // a copy cannot alias the arrays
    const int x = x_;
    const int y = y_;
    each([&](int i) {
      const render::Position at = render::position(plan, x + i, y);
      canvas_x_[i] = at.x;
      canvas_y_[i] = at.y;
      right_[i] = at.right;
      down_[i] = at.down;
    });
    for (int i = 0; i < size_; ++i) fetch(i);
    each([&](int i) {
      set(i, render::blend({taps_[0][i], taps_[1][i], taps_[2][i], taps_[3][i]}, right_[i], down_[i]));
    });
    if (plan.shifts_colour()) each([&](int i) { set(i, render::shift_colour(plan, get(i))); });
    for (const RenderPlan::Patch patch : plan.patches)
      if (y >= patch.top && y < patch.bottom) each([&](int i) { set(i, render::occlude(patch, x + i, y, get(i))); });
    if (plan.noise_sigma > 0) each([&](int i) { set(i, render::add_noise(plan, x + i, y, get(i))); });
    each([&](int i) { render::store(plan, get(i), rgb + 3 * i); });
  }

 private:
  template <class Stage>
  void each(const Stage& stage) const {
    for (int i = 0, size = size_; i < size; ++i) stage(i);
  }

  Rgb get(int i) const { return {red_[i], green_[i], blue_[i]}; }
  void set(int i, Rgb colour) {
    red_[i] = colour.red;
    green_[i] = colour.green;
    blue_[i] = colour.blue;
  }

  /// Away from a tile's edges, a tap is one load; its fourth byte belongs to the next pixel and is ignored.
  void fetch(int i) {
    const int x = canvas_x_[i];
    const int y = canvas_y_[i];
    const RenderPlan::Tile& tile = render::tile_at(plan_, x, y);
    if (x >= tile.left && x + 2 < tile.right && y >= tile.top && y + 1 < tile.bottom) {
      const std::uint8_t* pixel = tile.pixels + 3 * ((y - tile.y) * tile.width + x - tile.x);
      for (int tap = 0; tap < 4; ++tap) std::memcpy(&taps_[tap][i], pixel + 3 * (tap / 2 * tile.width + tap % 2), 4);
    } else {
      const render::Taps taps = render::taps(plan_, x, y);
      taps_[0][i] = taps.top_left;
      taps_[1][i] = taps.top_right;
      taps_[2][i] = taps.bottom_left;
      taps_[3][i] = taps.bottom_right;
    }
  }

  const RenderPlan& plan_;
  int x_, y_, size_;
  std::array<int, capacity> canvas_x_, canvas_y_;
  std::array<float, capacity> right_, down_, red_, green_, blue_;
  std::array<std::array<std::uint32_t, capacity>, 4> taps_;
};

}  // namespace

void render_image(const RenderPlan& plan, std::uint8_t* rgb) {
  vectorised([&] {
    for (int y = 0; y < plan.height; ++y)
      for (int x = 0; x < plan.width; x += RenderRun::capacity)
        RenderRun(plan, x, y).draw(rgb + 3 * (y * plan.width + x));
  });
}

}  // namespace floret::augment
