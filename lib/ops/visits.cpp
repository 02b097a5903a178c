#include "ops/visits.hpp"

#include "ops/recorder.hpp"

namespace floret::ops {
namespace {

int divided_up(std::int64_t count, std::int64_t each) { return static_cast<int>((count + each - 1) / each); }

}  // namespace

bool takes_kernels(const Tensor& map) {
  if (device::PathScope::current() == device::Path::plain || Recorder::current()) return false;
  const at::ScalarType type = map.scalar_type();
  return type == at::kFloat || type == at::kBFloat16 || (type == at::kHalf && map.is_cuda());
}

std::int64_t pixel_pitch(const Tensor& map) {
  for (const int axis : {3, 2, 0})  // the stride of an axis of length 1 means nothing
    if (map.size(axis) > 1) return map.stride(axis);
  return map.size(1);
}

bool has_pixel_pitch(const Tensor& map) {
  if (map.stride(1) != 1 && map.size(1) > 1) return false;
  std::int64_t step = pixel_pitch(map);
  if (takes_runs(map) && (step % kernels::run_length != 0 || map.storage_offset() % kernels::run_length != 0))
    return false;
  for (const int axis : {3, 2, 0}) {
    if (map.size(axis) > 1 && map.stride(axis) != step) return false;
    step *= map.size(axis);
  }
  return true;
}

Tensor with_pixel_pitch(const Tensor& map) {
  return has_pixel_pitch(map) ? map : from_nhwc(to_nhwc(map).clone(at::MemoryFormat::Contiguous));
}

std::int64_t group_count(const Tensor& map, SumBy by) {
  if (by == SumBy::row) return map.size(0) * map.size(2);
  if (by == SumBy::column) return map.size(0) * map.size(3);
  return by == SumBy::image ? map.size(0) : 1;
}

kernels::SumLayout sum_layout(const Tensor& map, SumBy by) {
  constexpr int widest_tile = 32;     // chunks; a warp then reads one stretch of a pixel
  constexpr int enough_blocks = 512;  // to fill the largest cards. It is fixed, so that sums do not depend on the card.
  constexpr int least_turns = 4;      // pixels for each thread, below which a part is not worth its sums

  const int chunks = map.size(1) / (takes_runs(map) ? kernels::run_length : 1);
  const std::int64_t groups = group_count(map, by);
  kernels::SumLayout layout{.map = shape_of(map.sizes()), .by_column = by == SumBy::column};
  layout.tiles = divided_up(chunks, widest_tile);
  layout.tile_chunks = divided_up(chunks, layout.tiles);
  layout.group_pixels = map.numel() / map.size(1) / groups;
  const int wanted_parts = divided_up(enough_blocks, groups * layout.tiles);
  layout.part_pixels = std::max(divided_up(layout.group_pixels, wanted_parts), least_turns * layout.pixels_at_once());
  layout.parts = divided_up(layout.group_pixels, layout.part_pixels);
  return layout;
}

}  // namespace floret::ops
