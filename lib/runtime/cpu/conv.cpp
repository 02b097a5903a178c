#include "runtime/cpu/conv.hpp"

namespace floret::runtime::cpu {
namespace {

using kernels::cpu::patch_positions;
using kernels::cpu::tile_side;

// Costs are counted in fp32 multiplications. They were fitted to timings of the layers of YOLOv8n and YOLOv5m.
constexpr double patch_cost = 200;        ///< Of transforming one channel of a patch
constexpr double tile_cost = 170;         ///< Of transforming one channel of a tile's sums
constexpr double weight_byte_cost = 1.5;  ///< Of fetching a byte of weights, which no cache holds between frames

bool suits_winograd(const Conv& conv) {
  const plan::ConvGeometry& geometry = conv.geometry;
  return conv.kernel() == 3 && geometry.stride == 1 && geometry.padding == 1 && geometry.dilation == 1 &&
         conv.inputs.size() == 1 && !conv.coarse;
}

Operands winograd_operands(const KernelTable& kernels, const Conv& conv) {
  return conv.inputs[0].type == Storage::byte && kernels.has(Operands::int16) ? Operands::int16 : Operands::fp32;
}

double product_cost(const KernelTable& kernels, const Conv& conv, Operands operands, int taps, int rows) {
  const double weights = 1.0 * taps * conv.input_channels() * kernels.padded(conv.output.channels);
  return weights * (rows / kernels.speed(operands) + bytes_of(operands) * weight_byte_cost);
}

double winograd_cost(const KernelTable& kernels, const Conv& conv, Operands operands) {
  const int tiles = divided_up(conv.output.height, tile_side) * divided_up(conv.output.width, tile_side);
  return product_cost(kernels, conv, operands, patch_positions, rounded_up(tiles, kernels::cpu::row_multiple)) +
         tiles * (patch_cost * conv.input_channels() + tile_cost * conv.output.channels);
}

bool prefers_winograd(const KernelTable& kernels, const Conv& conv) {
  if (!suits_winograd(conv)) return false;
  const Operands direct = operands_for(conv.inputs[0].type);
  return winograd_cost(kernels, conv, winograd_operands(kernels, conv)) <
         product_cost(kernels, conv, direct, 3 * 3, conv.output.pixels());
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
