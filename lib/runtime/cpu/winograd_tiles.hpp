#pragma once

#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

using kernels::cpu::patch_positions;
using kernels::cpu::patch_side;
using kernels::cpu::tile_side;

inline constexpr int winograd_taps = 9;

/// How much of each tap of a 3×3 kernel goes into the transformed weight at a position: G ⊗ G of F(4×4, 3×3).
constexpr std::array<float, winograd_taps> tap_shares(int position) {
constexpr std::array<std::array<float, 3>, patch_side> transform{{{1 / 4.F, 0, 0},
                                                                         {-1 / 6.F, -1 / 6.F, -1 / 6.F},
                                                                         {-1 / 6.F, 1 / 6.F, -1 / 6.F},
                                                                         {1 / 24.F, 1 / 12.F, 1 / 6.F},
                                                                         {1 / 24.F, -1 / 12.F, 1 / 6.F},
                                                                         {0, 0, 1}}};
  std::array<float, winograd_taps> shares{};
  for (int tap = 0; tap < winograd_taps; ++tap)
    shares[tap] = transform[position % patch_side][tap / 3] * transform[position / patch_side][tap % 3];
  return shares;
}

/// The tiles that cover a batch of maps, numbered by image, row and column.
class TileGrid {
 public:
  struct Tile {
    int image;
    int top;
    int left;
  };

  TileGrid(const MapView& map, int images)
      : across_(divided_up(map.width, tile_side)), per_image_(across_ * divided_up(map.height, tile_side)), images_(images) {}

  int count() const { return images_ * per_image_; }
  Tile operator[](int tile) const {
    return {tile / per_image_, tile % per_image_ / across_ * tile_side, tile % across_ * tile_side};
  }

 private:
  int across_;
  int per_image_;
  int images_;
};

}  // namespace floret::runtime::cpu
