#pragma once

#include "kernels/cpu/conversions.hpp"
#include "kernels/cpu/dot_products.hpp"
#include "kernels/cpu/multiply.hpp"
#include "kernels/cpu/outer_products.hpp"
#include "kernels/cpu/winograd.hpp"

namespace floret::kernels::cpu::HWY_NAMESPACE {

/// The kernels for the width of vector that the including source chose.
inline KernelTable table_of_width([[maybe_unused]] InstructionSet set) {
  KernelTable table{.lanes = lanes,
                    .block_channels = block_vectors * lanes,
                    .largest_int8_weight = 127,
                    .finish = finish,
                    .transform_patch = transform_patch,
                    .transform_tiles = transform_tiles,
                    .transform_tile_gradient = transform_tile_gradient,
                    .add_outer_products = add_outer_products,
                    .read = read_pixels,
                    .write = write_pixels,
                    .convert_image = convert_image};
  const auto offer = [&](Operands operands, void (*product)(const Product&), double speed) {
    table.products.at(static_cast<int>(operands)) = product;
    table.speeds.at(static_cast<int>(operands)) = speed;
  };
  offer(Operands::fp32, multiply<DotFp32>, 1);
#if HWY_ARCH_ARM
  if (set == InstructionSet::neon_dot) offer(Operands::int8, multiply<DotInt8>, 4);
#elif HWY_TARGET != HWY_SSSE3
  if (set == InstructionSet::avx_vnni || set >= InstructionSet::avx512_vnni) {
    offer(Operands::int8, multiply<DotInt8>, 4);
    offer(Operands::int16, multiply<DotInt16>, 2);
  } else {
    offer(Operands::int8, multiply<DotInt8WithoutVnni>, 2);
    offer(Operands::int16, multiply<DotInt16WithoutVnni>, 1.8);
    table.largest_int8_weight = 63;
  }
  if constexpr (has_512_bits) {
    if (set >= InstructionSet::avx512_bf16) offer(Operands::bf16, multiply<DotBf16>, 2);
  }
#endif
  return table;
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
