#pragma once

// The matrix product of a weight's gradient, in which the sum runs over pixels and not over channels.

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
  for (int row = tall_rows; row < job.row_count; row += short_rows) add_outer_tile<short_rows, vectors>(job, row, first_column);
}

inline void add_outer_products(const OuterProducts& job) {
  int column = 0;
  for (; column + 2 * lanes <= job.column_count; column += 2 * lanes) add_outer_column<2>(job, column);
  if (column < job.column_count) add_outer_column<1>(job, column);
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
