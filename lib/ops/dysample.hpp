#pragma once

#include "device/runtime.hpp"

namespace floret::ops {

/// Doubles a map's size by bilinear sampling at learned places (Liu et al., 2023).
///
/// `offsets` is a map of `x`'s size with 8 channels for each group of `x`'s channels. Channel 4(Gd + g) + 2i + j
/// moves output pixel (2y + i, 2x + j) of group g along axis d (x, then y), in input pixels from (x, y). Positions are
/// clamped to the map. Unlike grid_sample's, the gradient is deterministic on a GPU.
Tensor dysample(const Tensor& x, const Tensor& offsets);

}  // namespace floret::ops
