#pragma once

#include "eval/cpu/map_view.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval::cpu {

/// An output channel is `steps` · Σ `levels` · byte − `offset`, before its bias.
struct QuantisedWeights {
  Tensor levels, steps;
  Tensor offset;  ///< What the input's zero points add, if padding holds them too
};

/// Each input channel's scale moves into the weights, which then get one step for each output channel. Levels run from
/// −`limit` to `limit`.
QuantisedWeights quantised(const plan::Node& conv, const std::vector<Quantisation>& channels, int limit);

}  // namespace floret::eval::cpu
