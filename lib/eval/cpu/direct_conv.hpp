#pragma once

// A convolution in AVX-512's dot products, for int8 and bf16. oneDNN's spends a third of its time in an exact SiLU, and
// needs dense maps. This one's SiLU is within 2e-4, far below the rounding of either type, and any map may be a run of
// channels.

#include "eval/cpu/primitives.hpp"

namespace floret::eval::cpu {

#ifdef __x86_64__
inline constexpr bool has_direct_conv = true;
#else
inline constexpr bool has_direct_conv = false;
#endif

/// The processor must have AVX-512 with VNNI and BF16, and the convolution must be dense. The arguments are those of
/// make_conv.
Kernel make_direct_conv(const plan::Node& conv, const std::vector<MapView>& maps,
                        const std::vector<Quantisation>& input_channels);

}  // namespace floret::eval::cpu
