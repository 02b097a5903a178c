#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

/// A convolution's weights in the order in which `KernelTable::multiply` reads them: by block of output channels, then
/// word, then channel. Channels beyond the last are zero, up to a whole vector.
struct PackedWeights {
  Operands operands;
  AlignedBytes words;
  std::int64_t channel_bytes;  ///< Of one output channel's weights
  std::vector<float> bias;
  std::vector<float> scales;  ///< What a sum of integers is multiplied by

  const std::byte* block(int first_channel) const { return words.data() + first_channel * channel_bytes; }
};

int bytes_of(Operands operands);

/// The length of a run of that many values, in whole words.
int run_bytes(Operands operands, int values);

/// `fill(channel, values)` gives one output channel's weights, as runs of those lengths one after the other. Integers'
/// must be whole already. The bias is left at zero.
PackedWeights pack_weights(const KernelTable& kernels, Operands operands, int outputs, std::span<const int> run_lengths,
                           const std::function<void(int, std::span<float>)>& fill);

/// Divides the weights by a step and rounds them. Returns the step, which is at least `least_step` and keeps them
/// within ±`largest_level`.
float round_to_levels(std::span<float> weights, int largest_level, float least_step = 0);

/// Lets the programs for several input sizes share one network's packed weights. Any thread may use it.
class WeightCache {
 public:
  std::shared_ptr<const PackedWeights> find_or_pack(const std::string& key, const std::function<PackedWeights()>& pack);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const PackedWeights>> weights_;
};

}  // namespace floret::runtime::cpu
