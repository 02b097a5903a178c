#pragma once

// The transforms of Winograd's F(4×4, 3×3) (Lavin and Gray, 2016), at the points 0, ±1, ±2 and ∞.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

/// One side of the input's transform, Bᵀ d.
HWY_INLINE void transform_inputs(const Floats (&d)[patch_side], Floats (&result)[patch_side]) {
  const Floats even_at_1 = hn::NegMulAdd(all(4), d[2], d[4]);
  const Floats odd_at_1 = hn::NegMulAdd(all(4), d[1], d[3]);
  const Floats even_at_2 = d[4] - d[2];
  const Floats odd_at_2 = d[3] - d[1];
  result[0] = hn::MulAdd(all(4), d[0] - d[2], even_at_2);
  result[1] = even_at_1 + odd_at_1;
  result[2] = even_at_1 - odd_at_1;
  result[3] = hn::MulAdd(all(2), odd_at_2, even_at_2);
  result[4] = hn::NegMulAdd(all(2), odd_at_2, even_at_2);
  result[5] = hn::NegMulAdd(all(4), odd_at_2, d[5] - d[3]);
}

/// One side of the output's transform, Aᵀ m.
HWY_INLINE void transform_sums(const Floats (&m)[patch_side], Floats (&result)[tile_side]) {
  const Floats sum_at_1 = m[1] + m[2];
  const Floats difference_at_1 = m[1] - m[2];
  const Floats sum_at_2 = m[3] + m[4];
  const Floats difference_at_2 = m[3] - m[4];
  result[0] = m[0] + sum_at_1 + sum_at_2;
  result[1] = hn::MulAdd(all(2), difference_at_2, difference_at_1);
  result[2] = hn::MulAdd(all(4), sum_at_2, sum_at_1);
  result[3] = hn::MulAdd(all(8), difference_at_2, difference_at_1 + m[5]);
}

template <Storage type, bool to_int16, bool is_inside>
HWY_NOINLINE void transform_patch_of(const PatchTransform& given) {
  const PatchTransform job = given;
  const MapView map = *job.input;
  const std::int64_t row_bytes = std::int64_t{map.width} * map.pitch;
  const std::int64_t corner = (job.top - 1) * row_bytes + std::int64_t{job.left - 1} * map.pitch;
  const Floats zero = all(type == Storage::byte ? map.quantisation.zero : 0);
  for (int channel = 0; channel < map.channels; channel += lanes) {
    Floats across[patch_side][patch_side];  // by column, then row
    for (int y = 0; y < patch_side; ++y) {
      const std::int64_t row = corner + y * row_bytes + channel * bytes_of(type);
      const bool has_row = is_inside || (job.top + y >= 1 && job.top + y <= map.height);
      Floats values[patch_side];
      Floats result[patch_side];
      FLORET_UNROLLED
      for (int x = 0; x < patch_side; ++x) {
        const bool has_pixel = is_inside || (has_row && job.left + x >= 1 && job.left + x <= map.width);
        values[x] = has_pixel ? load_stored<type>(map.data + (row + x * map.pitch)) : zero;
      }
      transform_inputs(values, result);
      // Only this row of Bᵀ has a sum, −6, so a constant in the input shows nowhere else.
      if (type == Storage::byte) result[1] = hn::MulAdd(all(6), zero, result[1]);
      FLORET_UNROLLED
      for (int x = 0; x < patch_side; ++x) across[x][y] = result[x];
    }
    std::byte* to = job.result + channel * (to_int16 ? 2 : 4);
    for (const auto& column : across) {
      Floats result[patch_side];
      transform_inputs(column, result);
      FLORET_UNROLLED
      for (const Floats& value : result) {
        to_int16 ? store_rounded<std::int16_t>(value, to) : store_stored<Storage::fp32>(value, to);
        to += job.position_bytes;
      }
    }
  }
}

/// Positions are numbered by column, then row.
inline void transform_patch(const PatchTransform& job) {
  const MapView& map = *job.input;
  const bool is_inside =
      job.top > 0 && job.left > 0 && job.top + tile_side < map.height && job.left + tile_side < map.width;
  if (job.operands == Operands::int16)
    return is_inside ? transform_patch_of<Storage::byte, true, true>(job)
                     : transform_patch_of<Storage::byte, true, false>(job);
  with_storage(map.type, [&](auto type) HWY_ATTR {
    is_inside ? transform_patch_of<type(), false, true>(job) : transform_patch_of<type(), false, false>(job);
  });
}

template <bool are_integers>
HWY_NOINLINE void transform_tiles_of(const TileTransform& given) {
  const TileTransform job = given;
  const std::int64_t pitch = job.channels;
  for (int tile = 0; tile < job.tiles; ++tile) {
    for (int channel = 0; channel < job.channels; channel += lanes) {
      const float* from = job.sums + tile * patch_positions * pitch + channel;
      Floats down[tile_side][patch_side];  // by row, then column
      FLORET_UNROLLED
      for (int x = 0; x < patch_side; ++x) {
        Floats sums[patch_side];
        Floats result[tile_side];
        FLORET_UNROLLED
        for (int y = 0; y < patch_side; ++y) {
          const std::int64_t place = (x * patch_side + y) * pitch;
          sums[y] = load(from + place);
          if (are_integers) sums[y] = from_integers(sums[y]) * load(job.scales + place + channel);
        }
        transform_sums(sums, result);
        FLORET_UNROLLED
        for (int y = 0; y < tile_side; ++y) down[y][x] = result[y];
      }
      float* to = job.result + tile * tile_pixels * pitch + channel;
      FLORET_UNROLLED
      for (const auto& row : down) {
        Floats result[tile_side];
        transform_sums(row, result);
        FLORET_UNROLLED
        for (const Floats& value : result) {
          store(value, to);
          to += pitch;
        }
      }
    }
  }
}

inline void transform_tiles(const TileTransform& job) {
  job.scales ? transform_tiles_of<true>(job) : transform_tiles_of<false>(job);
}

/// One side of the transpose of the output's transform, A y.
HWY_INLINE void spread_gradient(const Floats (&y)[tile_side], Floats (&result)[patch_side]) {
  const Floats even_at_1 = y[0] + y[2];
  const Floats odd_at_1 = y[1] + y[3];
  const Floats even_at_2 = hn::MulAdd(all(4), y[2], y[0]);
  const Floats odd_at_2 = hn::MulAdd(all(4), y[3], y[1]);
  result[0] = y[0];
  result[1] = even_at_1 + odd_at_1;
  result[2] = even_at_1 - odd_at_1;
  result[3] = hn::MulAdd(all(2), odd_at_2, even_at_2);
  result[4] = hn::NegMulAdd(all(2), odd_at_2, even_at_2);
  result[5] = y[3];
}

inline void transform_tile_gradient(const PatchTransform& given) {
  const PatchTransform job = given;
  const MapView map = *job.input;
  for (int channel = 0; channel < map.channels; channel += lanes) {
    Floats across[patch_side][tile_side];  // by column, then row
    for (int y = 0; y < tile_side; ++y) {
      const std::int64_t first = std::int64_t{job.top + y} * map.width + job.left;
      Floats values[tile_side];
      Floats result[patch_side];
      FLORET_UNROLLED
      for (int x = 0; x < tile_side; ++x) {
        const bool has_pixel = job.top + y < map.height && job.left + x < map.width;
        values[x] = has_pixel ? load_stored<Storage::fp32>(map.data + (first + x) * map.pitch + channel * word_bytes) : all(0);
      }
      spread_gradient(values, result);
      FLORET_UNROLLED
      for (int x = 0; x < patch_side; ++x) across[x][y] = result[x];
    }
    std::byte* to = job.result + channel * word_bytes;
    for (const auto& column : across) {
      Floats result[patch_side];
      spread_gradient(column, result);
      FLORET_UNROLLED
      for (const Floats& value : result) {
        store_stored<Storage::fp32>(value, to);
        to += job.position_bytes;
      }
    }
  }
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
