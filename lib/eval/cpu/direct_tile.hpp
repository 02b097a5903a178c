#pragma once

#include <floret/activation.hpp>

#include "eval/cpu/map_view.hpp"

namespace floret::eval::cpu {

/// The most pixels of a row that are computed together. Rows that are narrower are read beyond their end.
inline constexpr int widest_tile = 10;

/// Some rows of one block of output channels. Sizes are in bytes.
struct ConvRows {
  const std::byte* input;  ///< The first tap of the first pixel of row `top`
  std::int64_t pixel_step, row_bytes, row_step;
  int kernel_rows, words;
  const int* weights;
  const float *steps, *bias;
  Activation activation;
  int first_channel, top, bottom;
  const MapView *residual, *output;
};

/// The block has 1, 2 or 4 vectors of 16 channels.
void convolve_rows(const ConvRows& rows, bool is_int8, int vectors);

/// Packs `count` pixels of `bytes` that lie `pitch` apart.
void copy_pixels(const std::byte* from, std::int64_t pitch, std::byte* to, std::int64_t bytes, int count);

}  // namespace floret::eval::cpu
