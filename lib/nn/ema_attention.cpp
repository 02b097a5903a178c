#include "nn/ema_attention.hpp"

#include "core/error.hpp"

namespace floret::nn {

EmaAttention::EmaAttention(int channels, int groups) {
  if (channels % groups != 0)
    reject("model.ema_groups is {}; it must divide the {} channels of a bottleneck", groups, channels);
  const int width = channels / groups;
  const auto gate = add<Convolution>("conv1x1", width, width, 1, 1, true);
  local_ = add<Convolution>("conv3x3", width, width, 3, 1, true);
  const auto norm = add<Module>("gn");
  weights_ = {gate->weight, gate->bias, norm->register_parameter("weight", at::ones(width)),
              norm->register_parameter("bias", at::zeros(width))};
}

Tensor EmaAttention::forward(const Tensor& x) {
  return ops::ema_attention(x, ops::conv_each_group(x, local_->weight, local_->bias), weights_);
}

}  // namespace floret::nn
