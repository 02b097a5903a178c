#include "nn/ema_attention.hpp"

#include "core/error.hpp"

namespace floret::nn {

EmaAttention::EmaAttention(int channels, int groups) : groups_(groups) {
  if (channels % groups != 0)
    reject("model.ema_groups is {}; it must divide the {} channels of a bottleneck", groups, channels);
  const int width = channels / groups;
  conv1x1_ = add<Convolution>("conv1x1", width, width, 1, 1, true);
  conv3x3_ = add<Convolution>("conv3x3", width, width, 3, 1, true);
  const auto norm = add<Module>("gn");
  norm_weight_ = norm->register_parameter("weight", at::ones(width));
  norm_bias_ = norm->register_parameter("bias", at::zeros(width));
}

// Groups are never moved into the batch, which would transpose the map; all per-group terms are per-channel vectors.
Tensor EmaAttention::forward(const Tensor& x) {
  const auto gate = [&](int axis) {
    return ops::conv_each_group(ops::mean(x, axis), conv1x1_->weight, conv1x1_->bias).sigmoid();
  };
  const auto by_group = [&](const Tensor& vector) { return vector.to(at::kFloat).reshape({x.size(0), groups_, -1}); };
  const auto by_channel = [&](const Tensor& groups) {
    return groups.expand({x.size(0), groups_, norm_bias_.size(0)}).reshape({x.size(0), -1, 1, 1}).to(x.scalar_type());
  };

  const Tensor gated = x * gate(3) * gate(2);
  const Tensor centred = gated - ops::mean(gated, {2, 3});
  const Tensor norm_scale = norm_weight_ * (by_group(ops::mean(centred * centred, {2, 3})) + 1e-5).rsqrt();
  const Tensor local = ops::conv_each_group(x, conv3x3_->weight, conv3x3_->bias);

  // Each branch is weighted by the softmax of the other's spatial means; a normalised map's mean is its bias.
  const Tensor local_weight = norm_bias_.softmax(0);
  const Tensor norm_share = by_group(ops::mean(local, {2, 3})).softmax(2);
  const Tensor terms = local * by_channel(local_weight) + centred * by_channel(norm_share * norm_scale) +
                       by_channel(norm_share * norm_bias_);
  return x * ops::sum_each_group(terms, groups_).sigmoid();
}

}  // namespace floret::nn
