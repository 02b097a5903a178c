#pragma once

// The three ways in which the executor convolves. All end in `KernelTable::multiply` and `KernelTable::finish`.

#include <optional>

#include "plan/plan.hpp"
#include "runtime/backend.hpp"
#include "runtime/cpu/packed_weights.hpp"

namespace floret::runtime::cpu {

/// An ungrouped convolution and its maps.
struct Conv {
  plan::Array weight;  ///< [outputs, kernel, kernel, inputs]
  plan::Array bias;    ///< Optional
  plan::ConvGeometry geometry;
  Activation activation = Activation::none;
  std::vector<MapView> inputs;  ///< Of one type and size, and joined by channel
  MapView output;
  std::optional<MapView> residual;  ///< Of the output's type; added after the activation
  std::optional<MapView> coarse;    ///< In fp32 and of half the size; upsampled, and added before the activation
  std::string key;                  ///< Names the weights in a WeightCache
  int images = 1;                   ///< Whose maps follow each other. Only Winograd's convolution takes several.

  int kernel() const { return static_cast<int>(weight.shape[1]); }
  int input_channels() const { return static_cast<int>(weight.shape[3]); }
};

/// A product of each pixel's taps. With `cells`, it computes only the pixels that are listed there when it runs.
Layer make_direct_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache,
                       const std::vector<int>* cells = nullptr);

/// Convolves the image that is in `source` when it runs, as RGB from 0 to 1, letterboxing it on the way. The image has
/// the size of its content. `conv` has no inputs and no dilation, and `type` is that in which it multiplies.
Layer make_stem(const KernelTable& kernels, const Conv& conv, WeightCache& cache, Storage type,
                const FittedImage* source);

/// For a 3×3 convolution of one map at stride 1 or 2, multiplying in fp32 or, for a map of bytes, in int16.
Layer make_winograd_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache, Operands operands);

/// The way that is expected to be fastest.
Layer make_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache);

/// What a direct convolution of such a map multiplies.
Operands operands_for(Storage type);

}  // namespace floret::runtime::cpu
