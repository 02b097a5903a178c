#include "nn/blocks.hpp"

namespace floret::nn {
namespace {

std::vector<std::shared_ptr<Bottleneck>> add_bottlenecks(Module& owner, const BlockSpec& spec, int first_kernel,
                                                         const MakeAttention& attention) {
  std::vector<std::shared_ptr<Bottleneck>> bottlenecks(spec.repeats);
  for (int i = 0; i < spec.repeats; ++i)
    bottlenecks[i] =
        owner.add<Bottleneck>("m." + std::to_string(i), spec.outputs / 2, first_kernel, spec.residual, attention);
  return bottlenecks;
}

}  // namespace

Bottleneck::Bottleneck(int channels, int first_kernel, bool residual, const MakeAttention& attention)
    : cv1_(add<Conv>("cv1", channels, channels, first_kernel)),
      cv2_(add<Conv>("cv2", channels, channels, 3)),
      residual_(residual) {
  if (!attention) return;
  // On its own stream, attention leaves the weights that follow it as they are without it.
  const SeedScope seed("attention");
  attention_ = adopt("ema", attention(channels));
}

Tensor Bottleneck::forward_into(const Tensor& x, ops::Concatenation* joined, std::int64_t first) {
  if (!attention_)
    return cv2_->forward_with(cv1_->forward(x),
                              {residual_ ? x : Tensor(), joined ? joined->claim(first, x.size(1)) : Tensor()});
  const Tensor y = attention_->run(cv2_->forward(cv1_->forward(x)));
  return residual_ ? ops::add(y, x) : y;
}

C2f::C2f(const BlockSpec& spec, const MakeAttention& attention)
    : cv1_(add<Conv>("cv1", spec.inputs, spec.outputs)),
      cv2_(add<Conv>("cv2", (2 + spec.repeats) * spec.outputs / 2, spec.outputs)),
      bottlenecks_(add_bottlenecks(*this, spec, 3, attention)),
      half_(spec.outputs / 2) {}

Tensor C2f::forward(const Tensor& x) {
  ops::Concatenation joined(x, (2 + std::ssize(bottlenecks_)) * half_, is_training());
  std::vector<Tensor> parts = ops::halves(cv1_->forward_with(x, {.into = joined.claim(0, 2 * half_)}));
  for (const auto& bottleneck : bottlenecks_)  // all but the last feed a convolution, which wants them dense
    parts.push_back(bottleneck->forward_into(parts.back(), bottleneck == bottlenecks_.back() ? &joined : nullptr,
                                             std::ssize(parts) * half_));
  return cv2_->forward(joined.join(parts));
}

C3::C3(const BlockSpec& spec, const MakeAttention& attention)
    : cv1_(add<Conv>("cv1", spec.inputs, spec.outputs / 2)),
      cv2_(add<Conv>("cv2", spec.inputs, spec.outputs / 2)),
      cv3_(add<Conv>("cv3", spec.outputs, spec.outputs)),
      bottlenecks_(add_bottlenecks(*this, spec, 1, attention)),
      half_(spec.outputs / 2) {}

Tensor C3::forward(const Tensor& x) {
  ops::Concatenation joined(x, 2 * half_, is_training());
  Tensor deep = cv1_->forward(x);
  for (const auto& bottleneck : bottlenecks_)
    deep = bottleneck->forward_into(deep, bottleneck == bottlenecks_.back() ? &joined : nullptr, 0);
  return cv3_->forward(joined.join({deep, cv2_->forward_with(x, {.into = joined.claim(half_, half_)})}));
}

Sppf::Sppf(int inputs, int outputs, Activation first_activation)
    : cv1_(add<Conv>("cv1", inputs, inputs / 2, 1, 1, ConvOptions{.activation = first_activation})),
      cv2_(add<Conv>("cv2", 2 * inputs, outputs)) {}

Tensor Sppf::forward(const Tensor& x) {
  std::vector<Tensor> parts{cv1_->forward(x)};
  for (int pool = 0; pool < pools; ++pool) parts.push_back(ops::max_pool(parts.back(), pool_size));
  return cv2_->forward(ops::concat(parts));
}

}  // namespace floret::nn
