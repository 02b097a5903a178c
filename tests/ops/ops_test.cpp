#include <torch/csrc/autograd/autograd.h>

#include "ops/channel_gate.hpp"
#include "ops/dysample.hpp"
#include "ops/ema.hpp"
#include "support/tensors.hpp"

namespace floret::test {
namespace {

Tensor random_map(std::int64_t batch, std::int64_t channels, std::int64_t height, std::int64_t width) {
  return ops::from_nhwc(at::randn({batch, height, width, channels})).detach();
}

Tensor leaf(const Tensor& tensor, at::TensorOptions options) {
  return tensor.to(options, /*non_blocking=*/false, /*copy=*/true).requires_grad_();
}

/// DySample by LibTorch's own sampler.
Tensor sample_with_grid(const Tensor& x, const Tensor& offsets) {
  const std::int64_t batch = x.size(0);
  const std::int64_t height = x.size(2);
  const std::int64_t width = x.size(3);
  const Tensor cells =
      at::stack(at::meshgrid({at::arange(width), at::arange(height)}, "xy")).view({1, 2, 1, height, width});
  const Tensor sizes = at::tensor({width, height}).view({1, 2, 1, 1, 1});
  const Tensor places = 2 * (offsets.reshape({batch, 2, 16, height, width}) + cells + 0.5) / sizes - 1;
  const Tensor grid = at::pixel_shuffle(places.flatten(1, 2).contiguous(), 2)
                          .unflatten(1, {2, 4})
                          .permute({0, 2, 3, 4, 1})
                          .flatten(0, 1);
  return at::grid_sampler(x.reshape({4 * batch, -1, height, width}), grid, 0, 1, false)
      .reshape({batch, -1, 2 * height, 2 * width});
}

}  // namespace

TEST_CASE("the CPU's convolution in training agrees with LibTorch in double, and so do its gradients") {
  const device::PathScope path(device::Path::tuned);
  const auto [images, inputs, outputs, height, width] = GENERATE(
      table<int, int, int, int, int>({{1, 16, 16, 2, 2}, {3, 16, 48, 9, 22}, {2, 80, 32, 20, 20}, {2, 3, 16, 12, 10}}));
  const auto [kernel, stride] = GENERATE(table<int, int>({{3, 1}, {1, 1}, {3, 2}, {6, 2}}));
  const plan::ConvGeometry geometry{stride, (kernel - 1) / 2};
  CAPTURE(inputs, outputs, kernel, stride);
  at::manual_seed(inputs);
  const Tensor x = random_map(images, inputs + 3, height, width);
  const Tensor weight = random_map(outputs, inputs, kernel, kernel);
  const std::array shape = ops::conv_shape(x, weight, geometry);
  const Tensor dy = random_map(images, outputs + 5, shape[2], shape[3]).narrow(1, 2, outputs);
  const auto run = [&](at::ScalarType type) {
    const std::vector leaves{leaf(x, type), leaf(weight, type)};
    const Tensor part = leaves[0].narrow(1, 3, inputs);
    const Tensor y = type == at::kFloat ? ops::conv(part, leaves[1], {}, geometry)
                                        : at::conv2d(part, leaves[1], {}, stride, geometry.padding);
    std::vector<Tensor> results = torch::autograd::grad({y}, leaves, {dy.to(type)});
    results.push_back(y);
    return results;
  };
  const std::vector<Tensor> got = run(at::kFloat);
  const std::vector<Tensor> expected = run(at::kDouble);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(error(got[i], expected[i]) < 2e-5);
}

TEST_CASE("fused batch normalisation and SiLU agree with LibTorch in double", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  if (runtime.path == device::Path::plain) return;
  const auto channels = GENERATE(1, 24, 600);
  const auto [type, step] =
      GENERATE(table<at::ScalarType, double>({{at::kFloat, 0}, {at::kBFloat16, 0x1p-8}, {at::kHalf, 0x1p-10}}));
  if (type == at::kHalf && runtime.device.is_cpu()) return;
  CAPTURE(channels, type);
  at::manual_seed(channels);
  const Tensor x = (3 * random_map(3, channels, 37, 41) + 20).to(type);
  const Tensor dy = random_map(3, channels + 5, 37, 41).to(type);
  const Tensor weight = at::randn(channels);
  const Tensor bias = at::randn(channels);
  const auto run = [&](const device::Runtime& where, at::ScalarType state_type) {
    const device::PathScope scope(where.path);
    const auto options = at::TensorOptions(state_type).device(where.device);
    const ops::BatchNormState state{leaf(weight, options),
                                    leaf(bias, options),
                                    at::zeros(channels, options),
                                    at::ones(channels, options),
                                    1e-3,
                                    0.9};
    const Tensor input = leaf(x, options.dtype(where.type));
    const Tensor y = ops::batch_norm(input, state, true, Activation::silu);
    std::vector<Tensor> results = torch::autograd::grad(  // the gradient is as it is behind a concatenation
        {y}, {input, state.weight, state.bias}, {dy.to(y.options()).narrow(1, 2, channels)});
    const at::NoGradGuard no_gradient;
    results.insert(results.end(),
                   {y, state.running_mean, state.running_var, ops::batch_norm(input, state, false, Activation::silu)});
    return results;
  };
  const auto expected = run({at::kCPU, at::kDouble, device::Path::plain}, at::kDouble);
  const auto got = run({runtime.device, type, runtime.path}, at::kFloat);
  for (std::size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i);
    CHECK(error(got[i], expected[i]) < (got[i].scalar_type() == at::kFloat ? 2e-5 : step));
  }
}

TEST_CASE("fused EMA and CBAM's gate agree with their plain forms in both directions, and repeat exactly", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const int width = GENERATE(1, 2, 3, 16);
  const bool is_ema = GENERATE(true, false);
  CAPTURE(width, is_ema);
  at::manual_seed(width);
  const Tensor x = random_map(2, 8 * width, 37, 9) + 1;
  const Tensor dy = random_map(2, 8 * width, 37, 9);
  const std::vector<Tensor> operands = is_ema
                                           ? std::vector{x,
                                                         random_map(2, 8 * width, 37, 9) + at::randn({8 * width, 1, 1}),
                                                         at::randn({width, width, 1, 1}),
                                                         at::randn(width),
                                                         at::randn(width),
                                                         at::randn(width)}
                                           : std::vector{x, at::rand({2, 8 * width, 1, 1})};
  const auto run = [&](const device::Runtime& where) {
    const device::PathScope scope(where.path);
    std::vector<Tensor> in = operands;
    for (Tensor& operand : in) operand = leaf(operand, where.device);
    const auto gated = [&] {
      const auto [y, summary] = ops::gate_and_summarise(in[0], in[1]);
      return y * summary.narrow(1, 0, 1) + summary.narrow(1, 1, 1);
    };
    const Tensor y = is_ema ? ops::ema_attention(in[0], in[1], {in[2], in[3], in[4], in[5]}) : gated();
    std::vector<Tensor> results = torch::autograd::grad({y}, in, {dy.to(where.device)});
    results.push_back(y);
    return results;
  };
  const auto expected = run({.path = device::Path::plain});
  const auto got = run(runtime);
  const auto again = run(runtime);
  for (std::size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i);
    CHECK(error(got[i], expected[i]) < 5e-5);
    CHECK(got[i].equal(again[i]));
  }
}

TEST_CASE("DySample agrees with grid_sample, and its gradient repeats exactly", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const auto type = GENERATE(at::kFloat, at::kBFloat16, at::kHalf);
  const int channels = GENERATE(40, 64);
  at::manual_seed(1);
  const Tensor x = random_map(3, channels, 9, 7).to(type);
  const Tensor offsets = 3 * random_map(3, 32, 9, 7);
  const Tensor dy = ((type == at::kHalf ? 1e-2 : 1e-6) * random_map(3, channels, 18, 14)).to(type);
  const auto run = [&](auto sample, at::Device device, at::ScalarType map_type) {
    const std::vector<Tensor> inputs{x.to(device, map_type).detach().requires_grad_(),
                                     offsets.to(device).detach().requires_grad_()};
    const Tensor y = sample(inputs[0], inputs[1]);
    std::vector<Tensor> results = torch::autograd::grad({y}, inputs, {dy.to(y.options())});
    results.push_back(y);
    return results;
  };
  const auto expected = run(sample_with_grid, at::kCPU, at::kFloat);
  const auto got = run(ops::dysample, runtime.device, type);
  const auto again = run(ops::dysample, runtime.device, type);
  for (std::size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i, type);
    CHECK(error(got[i], expected[i]) < (type == at::kFloat ? 2e-5 : 0.03));
    CHECK(got[i].equal(again[i]));
  }
}

TEST_CASE("DySample stays inside the map with offsets that are not finite", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const Tensor x = at::ones({1, 8, 3, 3}, runtime.device).requires_grad_();
  for (const double offset : {double{NAN}, double{INFINITY}, -1e30}) {
    const Tensor y = ops::dysample(x, at::full({1, 32, 3, 3}, offset, x.options().requires_grad(false)));
    CHECK(y.eq(1).all().item<bool>());
    CHECK_FALSE(torch::autograd::grad({y}, {x}, {y.detach() * INFINITY})[0].isfinite().all().item<bool>());
  }
}

TEST_CASE("EMA's kernels agree with its plain form in inference, in fp32 and in bf16") {
  const int width = GENERATE(2, 3, 4, 16);
  const at::NoGradGuard no_gradient;
  at::manual_seed(width);
  const ops::EmaWeights weights{at::randn({width, width, 1, 1}), at::randn(width), at::randn(width), at::randn(width)};
  const Tensor x = random_map(2, 8 * width, 11, 7) + 1;
  const Tensor local = random_map(2, 8 * width, 11, 7) + at::randn({8 * width, 1, 1});
  const Tensor expected = ops::ema_attention(x, local, weights);
  const device::PathScope tuned(device::Path::tuned);
  CHECK(error(ops::ema_attention(x, local, weights), expected) < 2e-5);
  CHECK(error(ops::ema_attention(x.to(at::kBFloat16), local.to(at::kBFloat16), weights), expected) < 0.02);
}

TEST_CASE("a device that is not there is refused by name") {
  CHECK_THROWS_WITH(device::choose_runtime({.device = "cuda:99"}, device::Use::inference),
                    ContainsSubstring("cuda:99"));
  CHECK_THROWS_WITH(device::choose_runtime({.device = "gpu"}, device::Use::inference),
                    ContainsSubstring("auto, cpu, cuda or cuda:N"));
}

}  // namespace floret::test
