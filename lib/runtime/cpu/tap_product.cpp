#include "runtime/cpu/tap_product.hpp"

#include <algorithm>
#include <numeric>

namespace floret::runtime::cpu {
namespace {

/// Each input's scale goes into its weights and its zero into the bias, so that the product needs neither.
PackedWeights pack_taps(const KernelTable& kernels, const Conv& conv, Operands operands, std::span<const TapRun> runs) {
  std::vector<int> lengths;
  std::vector<float> input_scales;
  std::vector<float> input_zeros;
  for (const TapRun& run : runs) {
    lengths.push_back(run.length);
    input_scales.insert(input_scales.end(), run.length, run.quantisation.scale);
    input_zeros.insert(input_zeros.end(), run.length, run.quantisation.zero);
  }
  std::vector<float> bias(kernels.padded(conv.output.channels));
  std::ranges::copy(conv.bias.values(), bias.begin());
  std::vector<float> steps(operands == Operands::int8 ? bias.size() : 0);
  const auto fill = [&](int channel, std::span<float> values) {
    const float* weights = conv.weight.first.get() + channel * values.size();
    std::transform(input_scales.begin(), input_scales.end(), weights, values.begin(), std::multiplies{});
    if (steps.empty()) return;
    steps[channel] = round_to_levels(values, kernels.largest_int8_weight);
    bias[channel] -= steps[channel] * std::transform_reduce(values.begin(), values.end(), input_zeros.begin(), 0.0);
  };
  PackedWeights packed = pack_weights(kernels, operands, conv.output.channels, lengths, fill);
  packed.bias = std::move(bias);
  packed.scales = std::move(steps);
  return packed;
}

}  // namespace

TapProduct::TapProduct(const KernelTable& kernels, Conv conv, WeightCache& cache, Operands operands,
                       std::span<const TapRun> runs)
    : kernels_(kernels),
      conv_(std::move(conv)),
      weights_(cache.find_or_pack(conv_.key + "/taps", [&] { return pack_taps(kernels, conv_, operands, runs); })) {
  for (const TapRun& run : runs) run_bytes_.push_back(run_bytes(operands, run.length));
  conv_.weight = {};  // so that the plan's copy can be freed
}

std::size_t TapProduct::scratch_bytes() {
  return Scratch::bytes_for<float>(chunk_pixels * kernels::cpu::most_block_channels);
}

void TapProduct::compute(const std::byte* const* runs, std::span<const int> pixels, int first, int end,
                         Scratch scratch) const {
  const int count = static_cast<int>(pixels.size());
  std::array<int, chunk_pixels> coarse_pixels;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled if it is used
  if (conv_.coarse) {
    const int width = conv_.output.width;
    for (int i = 0; i < count; ++i) coarse_pixels[i] = pixels[i] / width / 2 * (width / 2) + pixels[i] % width / 2;
  }
  float* sums = scratch.take<float>(chunk_pixels * kernels::cpu::most_block_channels);
  for (int channel = first; channel < end; channel += kernels_.block_channels) {
    const int channels = kernels_.padded(std::min(kernels_.block_channels, end - channel));
    kernels_.multiply(weights_->operands,
                      {runs, run_bytes_.data(), run_count(), rounded_up(count, kernels::cpu::row_multiple),
                       weights_->block(channel), channels, sums});
    kernels_.finish({.sums = sums,
                     .rows = count,
                     .pixels = pixels.data(),
                     .first_channel = channel,
                     .channels = channels,
                     .scales = weights_->scales.empty() ? nullptr : weights_->scales.data(),
                     .bias = weights_->bias.data(),
                     .activation = conv_.activation,
                     .output = &conv_.output,
                     .residual = conv_.residual ? &*conv_.residual : nullptr,
                     .coarse = conv_.coarse ? &*conv_.coarse : nullptr,
                     .coarse_pixels = coarse_pixels.data()});
  }
}

}  // namespace floret::runtime::cpu
