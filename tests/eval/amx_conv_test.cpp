#ifdef FLORET_ONEDNN

#include "core/random.hpp"
#include "eval/cpu/cpu_backend.hpp"
#include "eval/cpu/primitives.hpp"
#include "support/tensors.hpp"

namespace floret::test {

TEST_CASE("the CPU's convolution agrees with ATen's for any shape, type and layout") {
  const at::NoGradGuard no_gradient;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random{seed};
    at::manual_seed(seed);
    const auto any = [&]<class T>(std::initializer_list<T> choices) {
      return choices.begin()[random.below(choices.size())];
    };
    const auto float_type = eval::cpu::supports(at::kBFloat16) ? at::kBFloat16 : at::kFloat;
    const auto type = any({at::kByte, float_type});
    const auto output_type = any({type, at::kFloat});
    const int kernel = any({1, 3, 3, 6});
    const int inputs = any({3, 4, 16, 40});
    const int outputs = any({2, 16, 24, 112});
    const int height = 6 + random.below(20);
    const int width = any({6, 9, 10, 23});
    const int groups = any({1, 1, 1, std::gcd(inputs, outputs)});
    const int dilation = kernel == 3 ? any({1, 1, 2}) : 1;
    const int stride = kernel == 1 ? 1 : any({1, 2});
    const int padding = dilation * (kernel - 1) / 2;
    Tensor weight = at::randn({outputs, inputs / groups, kernel, kernel}) / kernel / std::sqrt(inputs / groups);
    // Weights on a grid that both 7 and 8 bits hold, or bf16 does, leave only the output's rounding.
    weight = type == at::kByte ? weight.sign() * weight.abs().mean() : weight.to(type).to(at::kFloat);
    const Tensor bias = at::randn(outputs);
    plan::Node conv{.op = plan::Op::conv,
                    .inputs = {0},
                    .geometry = {stride, padding, dilation, groups},
                    .activation = any({Activation::silu, Activation::silu, Activation::relu, Activation::none})};
    ops::set_tensors(conv, {weight, bias});
    if (kernel == 3 && random.chance(0.5)) conv.inputs.push_back(1);
    CAPTURE(seed, type, output_type, kernel, inputs, outputs, width, groups, dilation);

    // Each map lies in a wider one, where the kernel allows it.
    const int margin = eval::cpu::needs_dense_maps(conv, type) ? 0 : any({0, 8});
    std::vector<Tensor> buffers;
    std::vector<eval::cpu::MapView> maps;
    const auto add_map = [&](at::ScalarType stored, std::array<std::int64_t, 4> shape, eval::cpu::Quantisation bytes) {
      const Tensor values = at::randn({shape[2], shape[3], shape[1] + margin});
      buffers.push_back(stored == at::kByte ? (values / bytes.scale + bytes.zero).clamp(0, 255).to(stored)
                                            : values.to(stored));
      maps.push_back({stored, int(shape[2]), int(shape[3]), int(shape[1]), int(shape[1]) + margin, bytes,
                      static_cast<std::byte*>(buffers.back().data_ptr())});
    };
    const auto real = [](const eval::cpu::MapView& map) {
      const Tensor values = map.tensor().to(at::kFloat);
      return map.type == at::kByte ? (values - map.quantisation.zero) * map.quantisation.scale : values;
    };
    add_map(type, {1, inputs, height, width}, {0.03F, 100});
    const auto shape = ops::conv_shape(real(maps[0]), weight, conv.geometry);
    if (conv.inputs.size() > 1) add_map(type, shape, {0.02F, 128});
    add_map(output_type, shape, {0.03F, 70});
    const Tensor beside = buffers.back().slice(2, outputs).clone();

    Tensor expected = at::conv2d(real(maps[0]), weight, bias, stride, padding, dilation, groups);
    if (conv.activation == Activation::silu) expected = at::silu(expected);
    if (conv.activation == Activation::relu) expected = at::relu(expected);
    if (conv.inputs.size() > 1) expected += real(maps[1]);
    if (output_type == at::kByte) expected = expected.clamp(-70 * 0.03, 185 * 0.03);
    eval::cpu::make_conv(conv, maps, std::vector(inputs, maps[0].quantisation))(maps);
    const Tensor allowed =
        (output_type == at::kByte ? 0.015 : 0) + expected.abs() * (output_type == at::kBFloat16 ? 0x1p-8 : 0) + 5e-4;
    CHECK(((real(maps.back()) - expected).abs() <= allowed).all().item<bool>());
    CHECK(buffers.back().slice(2, outputs).equal(beside));
  }
}

}  // namespace floret::test

#endif
