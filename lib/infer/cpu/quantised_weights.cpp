#include "infer/cpu/quantised_weights.hpp"

namespace floret::cpu {

QuantisedWeights quantised(const ops::Node& conv, const std::vector<Quantisation>& channels, int limit) {
  std::vector<float> scales, zeros;
  for (const Quantisation& channel : channels) scales.push_back(channel.scale), zeros.push_back(channel.zero);
  const Tensor weight = conv.weight * at::tensor(scales).view({-1, 1, 1});
  const Tensor steps = weight.abs().amax({1, 2, 3}).clamp_min(1e-20) / limit;
  const Tensor levels = (weight / steps.view({-1, 1, 1, 1})).round();
  return {levels.to(at::kChar), steps, (levels * at::tensor(zeros).view({-1, 1, 1})).sum({1, 2, 3}) * steps};
}

}  // namespace floret::cpu
