#pragma once

#include "nn/module.hpp"
#include "ops/ema.hpp"

namespace floret::nn {

/// Efficient multi-scale attention (Ouyang et al., 2023). Each run of channels is a group; the groups share weights.
class EmaAttention : public TraceableBlock {
 public:
  EmaAttention(int channels, int groups);
  Tensor forward(const Tensor& x) override;

 private:
  std::shared_ptr<Convolution> local_;
  ops::EmaWeights weights_;
};

}  // namespace floret::nn
