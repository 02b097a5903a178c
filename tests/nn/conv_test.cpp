#include <torch/nn/modules/conv.h>

#include <floret/train.hpp>

#include <torch/csrc/autograd/autograd.h>
#include <torch/nn/functional/activation.h>
#include <torch/nn/modules/batchnorm.h>

#include "check/network_checks.hpp"
#include "ops/concatenation.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("a Conv with groups, dilation and any activation agrees with LibTorch's modules", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  const nn::ConvOptions options{GENERATE(1, 4, 16), GENERATE(1, 2),
                                GENERATE(Activation::none, Activation::silu, Activation::relu)};
  CAPTURE(options.groups, options.dilation, options.activation);
  at::manual_seed(0);
  nn::Conv conv(16, 16, 3, 1, options);
  torch::nn::Conv2d true_conv(torch::nn::Conv2dOptions(16, 16, 3)
                                  .padding(options.dilation)
                                  .dilation(options.dilation)
                                  .groups(options.groups)
                                  .bias(false));
  true_conv->weight.detach().copy_(conv.state().at("conv.weight").detach());
  const Tensor x = ops::from_nhwc(at::randn({2, 7, 9, 16}));
  Tensor dy = at::randn({2, 16, 7, 9});
  Tensor expected = torch::nn::BatchNorm2d(torch::nn::BatchNorm2dOptions(16).eps(1e-3))(true_conv(x));
  dy = dy * (expected.detach().abs() > 1e-5);  // within rounding of ReLU's kink, either slope is right
  if (options.activation == Activation::silu) expected = torch::nn::functional::silu(expected);
  if (options.activation == Activation::relu) expected = torch::nn::functional::relu(expected);
  expected = expected + x;

  // As a bottleneck calls it: with a residual, and into a concatenation.
  conv.to(runtime.device);
  const Tensor input = x.to(runtime.device);
  ops::Concatenation joined(input, 32, true);
  const Tensor got = joined.join({input, conv.forward_with(input, {input, joined.claim(16, 16)})}).narrow(1, 16, 16);
  CHECK(error(got, expected) < 1e-5);
  CHECK(error(torch::autograd::grad({got}, {conv.state().at("conv.weight")}, {dy.to(runtime.device)})[0],
              torch::autograd::grad({expected}, {true_conv->weight}, {dy})[0]) < 1e-4);
}

TEST_CASE("a layer list with such convolutions trains and detects alike on the tuned and the plain path", "[gpu]") {
  FLORET_FOR_EACH_RUNTIME;
  if (runtime.path == device::Path::plain) return;
  TrainOptions run = options_for(source_file("tests/support/conv_options_model.json"), "", "upstream");
  run.batch = 4;
  run.input_size = {64, 64};
  check::resolve_for_check(run);
  for (const check::Measurement& measured : {check::tuned_steps(run, runtime), check::detection(run, runtime)})
    CHECK(measured.agreement.error <= measured.agreement.limit);
}

TEST_CASE("a layer list's faulty convolution is refused by its role or its row") {
  const auto build = [](const Json& first) {
    return nn::Network(
               {.width = 1, .layers = Json::array({first, {{"role", "head"}, {"type", "head"}, {"from", {"a"}}}})})
        .layers()
        .size();
  };
  CHECK(build({{"role", "a"}, {"type", "conv"}, {"channels", 24}, {"groups", 3}}) == 2);
  CHECK_THROWS_WITH(build({{"role", "a"}, {"type", "conv"}, {"channels", 16}, {"groups", 3}}),
                    ContainsSubstring("'a': a convolution's 3 groups must divide"));
  CHECK_THROWS_WITH(build({{"role", "a"}, {"type", "conv"}, {"channels", 16}, {"activation", "gelu"}}),
                    ContainsSubstring("row 1") && ContainsSubstring("silu, relu, none"));
  CHECK_THROWS_WITH(build({{"role", "a"}, {"type", "sppf"}, {"channels", 16}, {"dilation", 2}}),
                    ContainsSubstring("only a conv takes 'dilation'"));
}

}  // namespace floret::test
