#pragma once

// The vector kernels of the CPU executor. Each is written once, on Highway, and compiled for each width of vector.

#include <floret/activation.hpp>

#include <array>

#include "core/instruction_set.hpp"
#include "kernels/cpu/map_view.hpp"
#include "kernels/cpu/winograd_forms.hpp"

namespace floret::kernels::cpu {

/// What one instruction multiplies. A 32-bit word holds one, two or four values, and their products are summed.
enum class Operands { fp32, bf16, int16, int8 };

inline constexpr int word_bytes = 4;
/// A product's rows come in multiples of this.
inline constexpr int row_multiple = 5;
/// The most channels in a block of weights, on any processor.
inline constexpr int most_block_channels = 64;

/// Rows of inputs times one block of weights. A row is made of runs of words, each of which may lie anywhere: a run is
/// one tap of a kernel in one of the maps that a convolution reads.
struct Product {
  const std::byte* const* runs;  ///< Where each starts, [run_count][rows]
  const int* run_bytes;
  int run_count;
  int rows;
  const std::byte* weights;  ///< [words of all runs][channels], aligned
  int channels;              ///< A whole number of vectors, up to `block_channels`
  float* sums;               ///< [rows][repeats][channels], aligned. Sums of integers are 32-bit integers.
  int repeats = 1;           ///< Further products take the weights that follow, and runs `repeat_bytes` further on
  int repeat_bytes = 0;
};

/// Turns a block of sums into a block of a map's channels: activation(scale · sum + bias + coarse) + residual.
struct Finish {
  const float* sums;  ///< [rows][channels]
  int rows;
  const int* pixels;  ///< Each row's, or negative for a row to skip
  int first_channel;
  int channels;         ///< A whole number of vectors
  const float* scales;  ///< From channel 0, like the bias. Null unless the sums are integers.
  const float* bias;
  Activation activation;
  const MapView* output;
  const MapView* residual = nullptr;  ///< Of the output's type
  const MapView* coarse = nullptr;    ///< In fp32
  const int* coarse_pixels = nullptr;
};

/// The transform of the patch round one tile. Bytes lose their zero but are not scaled.
struct PatchTransform {
  const MapView* input;
  int top;  ///< Of the tile, in the output
  int left;
  std::byte* result;  ///< At each position, the channels in whole vectors
  int position_bytes;
  Operands operands;  ///< fp32, or int16 for an input of bytes
  int stride = 1;
};

/// The transform from sums to pixels, [tiles][pixels][channels].
struct TileTransform {
  int stride;
  const float* sums;    ///< For each group of positions, [stored_tiles][positions][channels]
  const float* scales;  ///< [matrices][channels]; null unless the sums are integers
  int tiles;
  int stored_tiles;
  int channels;
  float* result;
};

/// For training: sums[row][column] += Σ rows[i][row] · columns[i][column], over `count` pairs of vectors.
struct OuterProducts {
  const float* rows;
  int row_count;  ///< A whole number of vectors, as is `column_count`
  int row_pitch;
  const float* columns;
  int column_count;
  int column_pitch;
  int count;
  float* sums;
};

struct KernelTable {
  int lanes;           ///< Floats in a vector
  int block_channels;  ///< The most in one product
  /// By Operands; null for those that the processor cannot multiply faster than fp32.
  std::array<void (*)(const Product&), 4> products;
  /// How many times as fast as fp32 each of those is.
  std::array<double, 4> speeds;
  int largest_int8_weight;

  void (*finish)(const Finish&);
  void (*transform_patch)(const PatchTransform&);
  void (*transform_tiles)(const TileTransform&);
  /// The transpose of a tile's transform, from the gradient of its pixels to that of its sums. It takes only fp32.
  void (*transform_tile_gradient)(const PatchTransform&);
  void (*add_outer_products)(const OuterProducts&);
  /// Between `count` pixels from `first` and floats, whose pixels are `padded(map.channels)` apart.
  void (*read)(const MapView& map, int first, int count, float* values);
  void (*write)(const MapView& map, int first, int count, const float* values);
  /// An image's values, from 0 to 255, in another type. It reads and writes no more than `count`.
  void (*convert_image)(const std::uint8_t* from, int count, Storage type, std::byte* to);

  bool has(Operands operands) const { return products[static_cast<int>(operands)] != nullptr; }
  double speed(Operands operands) const { return speeds[static_cast<int>(operands)]; }
  void multiply(Operands operands, const Product& product) const { products[static_cast<int>(operands)](product); }
  int padded(int channels) const { return (channels + lanes - 1) / lanes * lanes; }
};

/// The processor must have that set.
KernelTable kernel_table(InstructionSet set);

// One in each of the width_*.cpp.
KernelTable kernels_of_128_bits(InstructionSet set);
KernelTable kernels_of_256_bits(InstructionSet set);
KernelTable kernels_of_512_bits(InstructionSet set);

}  // namespace floret::kernels::cpu
