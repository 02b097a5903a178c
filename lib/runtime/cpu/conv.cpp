#include "runtime/cpu/conv.hpp"

#include "runtime/cpu/winograd_tiles.hpp"

namespace floret::runtime::cpu {
namespace {

// Costs are counted in fp32 multiplications. They were fitted to timings of the layers of YOLOv8n and YOLOv5m.
constexpr double patch_cost = 10;         ///< Of transforming one channel at one position of a patch
constexpr double tile_cost = 6.5;         ///< Likewise, of a tile's sums
constexpr double weight_byte_cost = 1.5;  ///< Of fetching a byte of weights, which no cache holds between frames

bool suits_winograd(const Conv& conv) {
  const plan::ConvGeometry& geometry = conv.geometry;
  return conv.kernel() == 3 && geometry.stride <= 2 && geometry.padding == 1 && geometry.dilation == 1 &&
         conv.inputs.size() == 1 && !conv.coarse;
}

Operands winograd_operands(const KernelTable& kernels, const Conv& conv) {
  return conv.inputs[0].type == Storage::byte && kernels.has(Operands::int16) ? Operands::int16 : Operands::fp32;
}

/// Of `rows` products with each of `matrices` matrices of weights in all.
double product_cost(const KernelTable& kernels, const Conv& conv, Operands operands, int matrices, double rows) {
  const double matrix_size = 1.0 * conv.input_channels() * kernels.padded(conv.output.channels);
  return matrix_size * (rows / kernels.speed(operands) + matrices * bytes_of(operands) * weight_byte_cost);
}

template <class Form>
double winograd_cost(const KernelTable& kernels, const Conv& conv) {
  const int tiles = TileGrid(conv.output, 1).count();
  double rows = 0;
  for (const kernels::cpu::PositionGroup& group : Form::groups)
    rows += 1.0 * group.matrices * rounded_up(tiles * group.rows, kernels::cpu::row_multiple);
  const double transforms = patch_cost * conv.input_channels() + tile_cost * conv.output.channels;
  return product_cost(kernels, conv, winograd_operands(kernels, conv), Form::matrices, rows) +
         transforms * tiles * positions_of<Form>;
}

bool prefers_winograd(const KernelTable& kernels, const Conv& conv) {
  if (!suits_winograd(conv)) return false;
  const double direct = product_cost(kernels, conv, operands_for(conv.inputs[0].type), winograd_taps,
                                     1.0 * winograd_taps * conv.output.pixels());
  if (conv.geometry.stride == 1) return winograd_cost<kernels::cpu::UnitStrideForm>(kernels, conv) < direct;
  return winograd_cost<kernels::cpu::DoubleStrideForm>(kernels, conv) < direct;
}

}  // namespace

Operands operands_for(Storage type) {
  if (type == Storage::fp32) return Operands::fp32;
  return type == Storage::bf16 ? Operands::bf16 : Operands::int8;
}

Layer make_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache) {
  if (!prefers_winograd(kernels, conv)) return make_direct_conv(kernels, conv, cache);
  return make_winograd_conv(kernels, conv, cache, winograd_operands(kernels, conv));
}

}  // namespace floret::runtime::cpu
