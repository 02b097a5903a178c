#include "ops/ema.hpp"

#include "ops/ema_fused.hpp"
#include "ops/recorder.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

// Groups are never moved into the batch, which would transpose the map; all per-group terms are per-channel vectors.
Tensor ema_plain(const Tensor& x, const Tensor& local, const EmaWeights& weights) {
  const std::int64_t width = weights.norm_bias.size(0);
  const std::int64_t groups = x.size(1) / width;
  const auto gate = [&](int axis) {
    return conv_each_group(ops::mean(x, axis), weights.gate_weight, weights.gate_bias).sigmoid();
  };
  const auto by_group = [&](const Tensor& vector) { return vector.to(at::kFloat).reshape({x.size(0), groups, width}); };
  const auto by_channel = [&](const Tensor& values) {
    return values.expand({x.size(0), groups, width}).reshape({x.size(0), -1, 1, 1}).to(x.scalar_type());
  };
  const Tensor gated = x * gate(3) * gate(2);
  const Tensor centred = gated - ops::mean(gated, {2, 3});
  const Tensor norm_scale =
      weights.norm_weight * (by_group(ops::mean(centred * centred, {2, 3})) + plan::ema_eps).rsqrt();

  // Each branch is weighted by the softmax of the other's spatial means; a normalised map's mean is its bias.
  const Tensor local_share = weights.norm_bias.softmax(0);
  const Tensor norm_share = by_group(ops::mean(local, {2, 3})).softmax(2);
  const Tensor terms = local * by_channel(local_share) + centred * by_channel(norm_share * norm_scale) +
                       by_channel(norm_share * weights.norm_bias);
  return x * sum_each_group(terms, groups).sigmoid();
}

}  // namespace

Tensor ema_attention(const Tensor& x, const Tensor& local, const EmaWeights& weights) {
  if (Recorder* recorder = Recorder::current(); recorder && !Recorder::sees_operators()) {
    const auto run = [weights](const std::vector<Tensor>& maps) { return ema_attention(maps[0], maps[1], weights); };
    const auto describe = [&] {
      return block_operation(plan::Block::ema,
                             {weights.gate_weight, weights.gate_bias, weights.norm_weight, weights.norm_bias}, {run});
    };
    return recorder->record({x, local}, describe, [&] { return at::empty_like(x); });
  }
  return takes_kernels(x) ? ema_fused(x, local, weights) : ema_plain(x, local, weights);
}

}  // namespace floret::ops
