#pragma once

#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

using kernels::cpu::positions_of;
using kernels::cpu::tap_shares;
using kernels::cpu::tile_side;
using kernels::cpu::winograd_taps;

/// The tiles that cover a batch of maps, numbered by image, row and column.
class TileGrid {
 public:
  struct Tile {
    int image;
    int top;
    int left;
  };

  TileGrid(const MapView& map, int images)
      : across_(divided_up(map.width, tile_side)),
        per_image_(across_ * divided_up(map.height, tile_side)),
        images_(images) {}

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
