#include "eval/cpu/quantised_weights.hpp"

namespace floret::eval::cpu {

QuantisedWeights quantised(const plan::Node& conv, const std::vector<Quantisation>& channels, int limit) {
  const Tensor floats = ops::tensors_of(conv).weight;
  std::vector<float> scales;
  std::vector<float> zeros;
  // The groups of a grouped convolution all have the first one's quantisation.
  for (const Quantisation& channel : std::span(channels).first(floats.size(1))) {
    scales.push_back(channel.scale);
    zeros.push_back(channel.zero);
  }
  const Tensor weight = floats * at::tensor(scales).view({-1, 1, 1});
  constexpr double least_weight = 1e-20;  // a channel of zeros still needs a step
  const Tensor steps = weight.abs().amax({1, 2, 3}).clamp_min(least_weight) / limit;
  const Tensor levels = (weight / steps.view({-1, 1, 1, 1})).round();
  return {levels.to(at::kChar), steps, (levels * at::tensor(zeros).view({-1, 1, 1})).sum({1, 2, 3}) * steps};
}

}  // namespace floret::eval::cpu
