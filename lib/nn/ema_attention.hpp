#pragma once

#include "nn/module.hpp"

namespace floret::nn {

/// Efficient multi-scale attention (Ouyang et al., 2023). Each run of channels is a group; the groups share weights.
class EmaAttention : public Block {
 public:
  EmaAttention(int channels, int groups);
  Tensor forward(const Tensor& x) override;

 private:
  int groups_;
  std::shared_ptr<Convolution> conv1x1_, conv3x3_;
  Tensor norm_weight_, norm_bias_;
};

}  // namespace floret::nn
