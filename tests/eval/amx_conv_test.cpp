#include "eval/amx_conv.hpp"

#include "support/convolutions.hpp"
#include "support/tensors.hpp"

namespace floret::test {

#ifdef FLORET_ONEDNN
TEST_CASE("the convolution that oneDNN takes over is right in each type, and leaves narrow ones alone") {
  using runtime::cpu::Storage;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random{seed};
    const Storage float_type = has_bf16(instruction_set()) ? Storage::bf16 : Storage::fp32;
    const Storage type = any_of(random, {Storage::byte, float_type});
    const int kernel = any_of(random, {1, 3});
    const int stride = any_of(random, {1, 2});
    const cv::Size size{any_of(random, {5, 12}), 6};
    const RandomMap input(random, type, size * stride, any_of(random, {32, 48}));
    const RandomMap output(random, any_of(random, {type, Storage::fp32}), size, any_of(random, {32, 80}));
    const RandomMap residual(random, output.view.type, size, output.view.channels);
    runtime::cpu::Conv conv{.weight = random_signs(random, output.view.channels, kernel, input.view.channels),
                            .bias = random_bias(random, output.view.channels),
                            .geometry = {stride, kernel / 2},
                            .activation = any_of(random, {Activation::silu, Activation::relu, Activation::none}),
                            .inputs = {input.view},
                            .output = output.view};
    plan::Node node{plan::Op::conv, {0}, {2}, conv.weight, conv.bias, conv.geometry, conv.activation};
    std::vector maps{input.view, output.view};
    if (random.chance(0.5)) {
      conv.residual = residual.view;
      node.inputs.push_back(1);
      maps.insert(maps.begin() + 1, residual.view);
    }
    CAPTURE(seed);
    CHECK(error_beyond_rounding(eval::conv_through_onednn(node)(maps), conv, 1) < 5e-4);
  }
  Random random{0};
  CHECK_FALSE(eval::conv_through_onednn({.op = plan::Op::conv, .weight = random_signs(random, 32, 3, 16)}));
}
#endif

}  // namespace floret::test
