#include "nn/cbam.hpp"

#include "ops/channel_gate.hpp"
#include "ops/recorder.hpp"

namespace floret::nn {
namespace {

// The authors' values.
constexpr int reduction_ratio = 16;
constexpr int spatial_kernel = 7;
constexpr double spatial_norm_eps = 1e-5;
constexpr double spatial_norm_momentum = 0.01;

}  // namespace

/// Applied to each pixel of a map.
class Cbam::Linear : public Block {
 public:
  Linear(int inputs, int outputs)
      : weight(register_parameter("weight", initial_weights({outputs, inputs}, inputs))),
        bias(register_parameter("bias", initial_weights({outputs}, inputs))) {}

  Tensor forward(const Tensor& x) override { return ops::conv(x, weight.unsqueeze(2).unsqueeze(3), bias); }

  Tensor weight;
  Tensor bias;
};

Cbam::Cbam(int channels)
    : squeeze_(add<Linear>("ChannelGate.mlp.1", channels, std::max(channels / reduction_ratio, 1))),
      expand_(add<Linear>("ChannelGate.mlp.3", std::max(channels / reduction_ratio, 1), channels)),
      spatial_(add<Convolution>("SpatialGate.spatial.conv", 2, 1, spatial_kernel, 1, false)),
      spatial_norm_(add<BatchNorm>("SpatialGate.spatial.bn", 1, spatial_norm_eps, spatial_norm_momentum)) {}

Tensor Cbam::forward(const Tensor& x) {
  ops::Recorder* recorder = ops::Recorder::current();
  if (!recorder || ops::Recorder::sees_operators()) return attend(x);
  const auto describe = [this] {
    const auto [scale, shift] = spatial_norm_->folded();
    return ops::block_operation(
        plan::Block::cbam,
        {squeeze_->weight, squeeze_->bias, expand_->weight, expand_->bias, spatial_->weight, scale, shift},
        {[this](const std::vector<Tensor>& maps) { return attend(maps[0]); }});
  };
  return recorder->record({x}, describe, [&] { return attend(at::zeros_like(x)); });
}

Tensor Cbam::attend(const Tensor& x) {
  // amax, unlike max and adaptive pooling, has a deterministic gradient on a GPU.
  const auto mlp = [&](const Tensor& pooled) { return expand_->forward(squeeze_->forward(pooled).relu()); };
  const auto [y, summary] =
      ops::gate_and_summarise(x, (mlp(ops::mean(x, {2, 3})) + mlp(x.amax({2, 3}, true))).sigmoid());
  return y * spatial_norm_->forward(spatial_->forward(summary), Activation::none).sigmoid();
}

}  // namespace floret::nn
