#pragma once

// What the direct convolution and the stem share: weights by tap, and the way from runs of inputs to output pixels.

#include "runtime/cpu/conv.hpp"

namespace floret::runtime::cpu {

/// Pixels are multiplied this many at a time. Their sums stay in the first-level cache.
inline constexpr int chunk_pixels = 40;

/// A run of a convolution's weights, and how its inputs are stored.
struct TapRun {
  int length;
  Quantisation quantisation;  ///< Its scale applies to any type
};

class TapProduct {
 public:
  /// The runs cover each output channel's weights, in order.
  TapProduct(const KernelTable& kernels, Conv conv, WeightCache& cache, Operands operands,
             std::span<const TapRun> runs);

  const MapView& output() const { return conv_.output; }
  int run_count() const { return static_cast<int>(run_bytes_.size()); }
  std::int64_t channel_bytes() const { return weights_->channel_bytes; }
  static std::size_t scratch_bytes();

  /// Computes the output channels from `first` to before `end` for up to a chunk of `pixels`. `runs` is
  /// [run_count][rows], where the rows are the pixels, rounded up to a `row_multiple` with any valid addresses.
  void compute(const std::byte* const* runs, std::span<const int> pixels, int first, int end, Scratch scratch) const;

 private:
  KernelTable kernels_;
  Conv conv_;
  std::vector<int> run_bytes_;
  std::shared_ptr<const PackedWeights> weights_;
};

}  // namespace floret::runtime::cpu
