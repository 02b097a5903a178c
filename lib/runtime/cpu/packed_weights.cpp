#include "runtime/cpu/packed_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/bf16.hpp"

namespace floret::runtime::cpu {
namespace {

using kernels::cpu::word_bytes;

template <class T>
void store_as(std::span<const float> values, std::byte* memory) {
  T* to = reinterpret_cast<T*>(memory);
  vectorised([&] {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (std::is_integral_v<T>)
        to[i] = static_cast<T>(values[i]);
      else
        kernels::put(to[i], values[i]);
    }
  });
}

void store_run(Operands operands, std::span<const float> values, std::byte* to) {
  constexpr std::array stores{store_as<float>, store_as<kernels::Bf16>, store_as<std::int16_t>, store_as<std::int8_t>};
  stores.at(static_cast<int>(operands))(values, to);
}

}  // namespace

int bytes_of(Operands operands) { return std::array{4, 2, 2, 1}.at(static_cast<int>(operands)); }

int run_bytes(Operands operands, int values) { return rounded_up(values * bytes_of(operands), word_bytes); }

PackedWeights pack_weights(const KernelTable& kernels, Operands operands, int outputs, std::span<const int> run_lengths,
                           const std::function<void(int, std::span<float>)>& fill) {
  std::int64_t channel_bytes = 0;
  for (const int length : run_lengths) channel_bytes += run_bytes(operands, length);
  const int channels = kernels.padded(outputs);
  PackedWeights packed{
      operands, AlignedBytes(channels * channel_bytes), channel_bytes, std::vector<float>(channels), {}};

  // A block's rows are made first and then transposed, a word at a time.
  const std::int64_t words = channel_bytes / word_bytes;
  const std::int64_t row_bytes = channel_bytes + cache_line_bytes;  // so that the rows fall in different cache sets
  std::vector<float> values(std::reduce(run_lengths.begin(), run_lengths.end(), std::size_t{0}));
  std::vector<std::byte> rows(kernels.block_channels * row_bytes);
  for (int first = 0; first < outputs; first += kernels.block_channels) {
    const int count = std::min(kernels.block_channels, outputs - first);
    for (int row = 0; row < count; ++row) {
      fill(first + row, values);
      const float* from = values.data();
      std::byte* to = &rows[row * row_bytes];
      for (const int length : run_lengths) {
        store_run(operands, {from, static_cast<std::size_t>(length)}, to);
        from += length;
        to += run_bytes(operands, length);
      }
    }
    std::byte* block = packed.words.data() + first * channel_bytes;
    const int width = kernels.padded(count);
    for (std::int64_t word = 0; word < words; ++word)
      for (int row = 0; row < count; ++row)
        std::memcpy(block + (word * width + row) * word_bytes, &rows[row * row_bytes + word * word_bytes], word_bytes);
  }
  return packed;
}

float round_to_levels(std::span<float> weights, int largest_level, float least_step) {
  constexpr float least_weight = 1e-20F;  // a channel of zeros still needs a step
  float step = 0;
  vectorised([&] {
    float largest = least_weight;
    FLORET_SIMD(reduction(max : largest))
    for (std::size_t i = 0; i < weights.size(); ++i) largest = greater(largest, std::abs(weights[i]));
    step = std::max(largest / largest_level, least_step);
    const float limit = largest_level;  // which also catches what is not finite
    for (float& weight : weights) weight = bounded(std::nearbyint(weight / step), -limit, limit);
  });
  return step;
}

std::shared_ptr<const PackedWeights> WeightCache::find_or_pack(const std::string& key,
                                                               const std::function<PackedWeights()>& pack) {
  std::unique_lock lock(mutex_);
  if (auto found = weights_[key].lock()) return found;
  lock.unlock();
  auto packed = std::make_shared<const PackedWeights>(pack());
  lock.lock();
  weights_[key] = packed;
  return packed;
}

}  // namespace floret::runtime::cpu
