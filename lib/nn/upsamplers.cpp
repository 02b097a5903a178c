#include "nn/upsamplers.hpp"

#include "ops/dysample.hpp"

namespace floret::nn {
namespace {

// The authors' values. Together they make the offsets start near zero, and keep neighbouring samples from crossing.
constexpr double initial_weight_deviation = 0.001;
constexpr double offset_scope = 0.25;

}  // namespace

DySample::DySample(int channels) {
  constexpr int groups = plan::dysample_groups;
  offset_ = add<Convolution>("offset", channels, 8 * groups, 1, 1, true);
  offset_->weight.detach().normal_(0, initial_weight_deviation);
  offset_->bias.detach().zero_();
  const Tensor centres = at::tensor({-1.F, 1.F, -1.F, 1.F, -1.F, -1.F, 1.F, 1.F}).view({2, 1, 4}) / 4;
  initial_offsets_ = register_buffer("init_pos", centres.repeat({1, groups, 1}).view({1, -1, 1, 1}));
}

Tensor DySample::forward(const Tensor& x) {
  const Tensor initial = initial_offsets_.flatten();
  return ops::dysample(x, ops::affine(offset_->forward(x), at::full_like(initial, offset_scope), initial));
}

}  // namespace floret::nn
