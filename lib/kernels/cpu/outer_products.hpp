#pragma once

// For a weight's gradient: the matrix product whose sum runs over pixels, and Winograd's transform of the outputs'
// gradient at stride 1.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

template <int rows, int vectors>
HWY_INLINE void add_outer_tile(const OuterProducts& job, int first_row, int first_column) {
  float* stored = job.sums + std::int64_t{first_row} * job.column_count + first_column;
  Floats sums[rows][vectors];
  FLORET_UNROLLED
  for (int i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] = all(0);
  const float* row_values = job.rows + first_row;
  const float* column_values = job.columns + first_column;
  for (int pair = 0; pair < job.count; ++pair) {
    Floats columns[vectors];
    FLORET_UNROLLED
    for (int v = 0; v < vectors; ++v) columns[v] = load(column_values + v * lanes);
    FLORET_UNROLLED
    for (int i = 0; i < rows * vectors; ++i) {
      Floats& sum = sums[i / vectors][i % vectors];
      sum = hn::MulAdd(all(row_values[i / vectors]), columns[i % vectors], sum);
    }
    row_values += job.row_pitch;
    column_values += job.column_pitch;
  }
  FLORET_UNROLLED
  for (int i = 0; i < rows * vectors; ++i) {
    float* place = stored + std::int64_t{i / vectors} * job.column_count + i % vectors * lanes;
    store(load(place) + sums[i / vectors][i % vectors], place);
  }
}

/// Tall tiles fill the registers. Short ones take the rest, which is a multiple of 4.
template <int vectors>
HWY_NOINLINE void add_outer_column(const OuterProducts& given, int first_column) {
  constexpr int tall = has_512_bits ? 8 : 6;
  constexpr int short_rows = 4;
  const OuterProducts job = given;
  int tall_rows = job.row_count / tall * tall;
  if (tall_rows % short_rows != 0) tall_rows -= tall;
  for (int row = 0; row < tall_rows; row += tall) add_outer_tile<tall, vectors>(job, row, first_column);
  for (int row = tall_rows; row < job.row_count; row += short_rows)
    add_outer_tile<short_rows, vectors>(job, row, first_column);
}

inline void add_outer_products(const OuterProducts& job) {
  int column = 0;
  for (; column + 2 * lanes <= job.column_count; column += 2 * lanes) add_outer_column<2>(job, column);
  if (column < job.column_count) add_outer_column<1>(job, column);
}

/// One side of the transpose of the output's transform, A y.
HWY_INLINE void spread_gradient(const Floats (&y)[tile_side], Floats (&result)[UnitStrideForm::side]) {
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
    Floats across[UnitStrideForm::side][tile_side];  // by column, then row
    for (int y = 0; y < tile_side; ++y) {
      const std::int64_t first = std::int64_t{job.top + y} * map.width + job.left;
      Floats values[tile_side];
      Floats result[UnitStrideForm::side];
      FLORET_UNROLLED
      for (int x = 0; x < tile_side; ++x) {
        const bool has_pixel = job.top + y < map.height && job.left + x < map.width;
        values[x] =
            has_pixel ? load_stored<Storage::fp32>(map.data + (first + x) * map.pitch + channel * word_bytes) : all(0);
      }
      spread_gradient(values, result);
      FLORET_UNROLLED
      for (int x = 0; x < UnitStrideForm::side; ++x) across[x][y] = result[x];
    }
    std::byte* to = job.result + channel * word_bytes;
    for (const auto& column : across) {
      Floats result[UnitStrideForm::side];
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
