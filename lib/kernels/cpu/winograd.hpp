#pragma once

// The transforms of the inputs and of the sums in winograd_forms.hpp.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

/// One side of the input's transform, Bᵀ d.
HWY_INLINE void transform_inputs(const Floats (&d)[UnitStrideForm::side], Floats (&result)[UnitStrideForm::side]) {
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
HWY_INLINE void transform_sums(const Floats (&m)[UnitStrideForm::side], Floats (&result)[tile_side]) {
  const Floats sum_at_1 = m[1] + m[2];
  const Floats difference_at_1 = m[1] - m[2];
  const Floats sum_at_2 = m[3] + m[4];
  const Floats difference_at_2 = m[3] - m[4];
  result[0] = m[0] + sum_at_1 + sum_at_2;
  result[1] = hn::MulAdd(all(2), difference_at_2, difference_at_1);
  result[2] = hn::MulAdd(all(4), sum_at_2, sum_at_1);
  result[3] = hn::MulAdd(all(8), difference_at_2, difference_at_1 + m[5]);
}

/// At stride 2: the odd inputs, which come first in the patch and at every second place, and then the even ones.
HWY_INLINE void transform_inputs(const Floats (&d)[DoubleStrideForm::side], Floats (&result)[DoubleStrideForm::side]) {
  const Floats at_2 = d[6] - d[2];
  const Floats step = d[6] - d[4];
  result[0] = hn::MulAdd(all(2), d[0] - d[4], at_2);
  result[1] = hn::NegMulAdd(all(2), d[2], step);
  result[2] = hn::MulAdd(all(2), d[2] - d[4], step);
  result[3] = at_2;
  result[4] = hn::NegMulAdd(all(2), at_2, d[8] - d[4]);
  FLORET_UNROLLED
  for (int i = 0; i < tile_side; ++i) result[DoubleStrideForm::odd + i] = d[2 * i + 1];
}

HWY_INLINE void transform_sums(const Floats (&m)[DoubleStrideForm::side], Floats (&result)[tile_side]) {
  const Floats sum_at_1 = m[1] + m[2];
  const Floats difference_at_1 = m[1] - m[2];
  result[0] = (m[0] + m[3]) + (sum_at_1 + m[5]);
  result[1] = hn::MulAdd(all(2), m[3], difference_at_1 + m[6]);
  result[2] = hn::MulAdd(all(4), m[3], sum_at_1 + m[7]);
  result[3] = hn::MulAdd(all(8), m[3], difference_at_1 + m[8]) + m[4];
}

template <class Form, Storage type, bool to_int16, bool is_inside>
HWY_NOINLINE void transform_patch_of(const PatchTransform& given) {
  constexpr int side = Form::side;
  const PatchTransform job = given;
  const MapView map = *job.input;
  const int top = job.top * Form::stride - 1;
  const int left = job.left * Form::stride - 1;
  const std::int64_t row_bytes = std::int64_t{map.width} * map.pitch;
  const std::int64_t corner = top * row_bytes + std::int64_t{left} * map.pitch;
  const Floats zero = all(map.quantisation.zero);
  for (int channel = 0; channel < map.channels; channel += lanes) {
    Floats across[side][side];  // by column, then row
    for (int y = 0; y < side; ++y) {
      const std::int64_t row = corner + y * row_bytes + channel * bytes_of(type);
      const bool has_row = is_inside || (top + y >= 0 && top + y < map.height);
      Floats values[side];
      Floats result[side];
      FLORET_UNROLLED
      for (int x = 0; x < side; ++x) {
        values[x] = all(0);
        if (!is_inside && !(has_row && left + x >= 0 && left + x < map.width)) continue;
        values[x] = load_stored<type>(map.data + (row + x * map.pitch));
        if (type == Storage::byte) values[x] -= zero;
      }
      transform_inputs(values, result);
      FLORET_UNROLLED
      for (int x = 0; x < side; ++x) across[x][y] = result[x];
    }
    std::byte* to = job.result + channel * (to_int16 ? 2 : 4);
    FLORET_UNROLLED
    for (int x = 0; x < side; ++x) {
      Floats result[side];
      transform_inputs(across[x], result);
      FLORET_UNROLLED
      for (int y = 0; y < side; ++y) {
        std::byte* place = to + std::int64_t{Form::position(x, y)} * job.position_bytes;
        to_int16 ? store_rounded<std::int16_t>(result[y], place) : store_stored<Storage::fp32>(result[y], place);
      }
    }
  }
}

template <class Form, Storage type, bool to_int16>
void transform_patch_as(const PatchTransform& job) {
  const auto is_inside = [](int start, int length) {
    return start > 0 && start * Form::stride + Form::side - 1 <= length;
  };
  if (is_inside(job.top, job.input->height) && is_inside(job.left, job.input->width))
    transform_patch_of<Form, type, to_int16, true>(job);
  else
    transform_patch_of<Form, type, to_int16, false>(job);
}

template <class Form>
void transform_patch_in(const PatchTransform& job) {
  if (job.operands == Operands::int16) return transform_patch_as<Form, Storage::byte, true>(job);
  with_storage(job.input->type, [&](auto type) HWY_ATTR { transform_patch_as<Form, type(), false>(job); });
}

inline void transform_patch(const PatchTransform& job) {
  job.stride == 1 ? transform_patch_in<UnitStrideForm>(job) : transform_patch_in<DoubleStrideForm>(job);
}

template <class Form, bool are_integers>
HWY_NOINLINE void transform_tiles_of(const TileTransform& given) {
  constexpr int side = Form::side;
  const TileTransform job = given;
  const std::int64_t pitch = job.channels;
  for (std::int64_t tile = 0; tile < job.tiles; ++tile) {
    for (int channel = 0; channel < job.channels; channel += lanes) {
      Floats down[tile_side][side];  // by row, then column
      FLORET_UNROLLED
      for (int x = 0; x < side; ++x) {
        Floats sums[side];
        Floats result[tile_side];
        FLORET_UNROLLED
        for (int y = 0; y < side; ++y) {
          const PositionGroup group = group_of<Form>(Form::position(x, y));
          const int within = Form::position(x, y) - group.first_position;
          const float* first =
              job.sums + (group.first_position * job.stored_tiles + tile * group.rows * group.matrices) * pitch;
          sums[y] = load(first + within * pitch + channel);
          if (are_integers)
            sums[y] = from_integers(sums[y]) *
                      load(job.scales + (group.first_matrix + within % group.matrices) * pitch + channel);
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

template <class Form>
void transform_tiles_in(const TileTransform& job) {
  job.scales ? transform_tiles_of<Form, true>(job) : transform_tiles_of<Form, false>(job);
}

inline void transform_tiles(const TileTransform& job) {
  job.stride == 1 ? transform_tiles_in<UnitStrideForm>(job) : transform_tiles_in<DoubleStrideForm>(job);
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
