#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <opencv2/core.hpp>

#include "core/error.hpp"
#include "support/convolutions.hpp"

namespace floret::test {
namespace {

using runtime::cpu::Conv;
using runtime::cpu::KernelTable;
using runtime::cpu::Operands;
using runtime::cpu::Storage;

/// fp32's rounding over a few thousand products.
constexpr double float_error = 2e-5;

Storage any_type(Random& random, const KernelTable& kernels) {
  const Storage type = any_of(random, {Storage::fp32, Storage::bf16, Storage::byte});
  return kernels.has(runtime::cpu::operands_for(type)) ? type : Storage::fp32;
}

/// A convolution with a random bias, activation and residual, and the memory of its maps.
struct RandomConv {
  RandomConv(Random& source, int kernel, plan::ConvGeometry geometry) : random(source), kernel_side(kernel) {
    conv.geometry = geometry;
    conv.activation = any_of(random, {Activation::silu, Activation::silu, Activation::relu, Activation::none});
  }

  runtime::cpu::MapView new_map(Storage type, cv::Size size, int channels) {
    return maps.emplace_back(random, type, size, channels, any_of(random, {0, 16})).view;
  }

  void finish(Storage type, cv::Size size, int outputs) {
    int inputs = 0;
    for (const runtime::cpu::MapView& input : conv.inputs) inputs += input.channels;
    conv.weight = random_signs(random, outputs, kernel_side, inputs);
    conv.bias = random_bias(random, outputs);
    conv.output = new_map(any_of(random, {type, type, Storage::fp32}), size, outputs);
    if (random.chance(0.4)) conv.residual = new_map(conv.output.type, size, outputs);
  }

  Random& random;
  int kernel_side;
  std::vector<RandomMap> maps;
  Conv conv;
  runtime::cpu::WeightCache cache;
};

}  // namespace

TEST_CASE("a direct convolution is right for any shape, type and layout, on every instruction set") {
  const InstructionSet set = GENERATE(from_range(supported_instruction_sets()));
  const KernelTable kernels = kernels::cpu::kernel_table(set);
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random{seed};
    const Storage type = any_type(random, kernels);
    const int kernel = any_of(random, {1, 1, 3, 3, 5, 6});
    const int dilation = kernel == 3 ? any_of(random, {1, 1, 2}) : 1;
    const int stride = kernel == 6 ? 2 : any_of(random, {1, 1, 2});
    const cv::Size size{any_of(random, {2, 6, 10, 22}), any_of(random, {2, 4, 14})};
    RandomConv random_conv(random, kernel, {stride, dilation * (kernel - 1) / 2, dilation});
    Conv& conv = random_conv.conv;
    for (int part = any_of(random, {1, 1, 3}); part > 0; --part) {
      const int odd_channels = type == Storage::bf16 ? 6 : 3;
      conv.inputs.push_back(random_conv.new_map(type, size * stride, any_of(random, {odd_channels, 4, 16, 42})));
      conv.inputs.back().quantisation.scale = conv.inputs[0].quantisation.scale;  // or the weights would round
    }
    random_conv.finish(type, size, any_of(random, {1, 16, 24, 70}));
    if (random.chance(0.3)) conv.coarse = random_conv.new_map(Storage::fp32, size / 2, conv.output.channels);
    CAPTURE(name_of(set), seed);
    CHECK(error_beyond_rounding(make_direct_conv(kernels, conv, random_conv.cache), conv, 1 + seed % 3) < float_error);
  }
}

TEST_CASE("Winograd's convolution is right for any size and type, on every instruction set") {
  const InstructionSet set = GENERATE(from_range(supported_instruction_sets()));
  const KernelTable kernels = kernels::cpu::kernel_table(set);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random{seed};
    const Storage type = any_type(random, kernels);
    const cv::Size size{any_of(random, {1, 4, 9, 23}), any_of(random, {1, 3, 8, 30})};
    const int stride = any_of(random, {1, 2});
    RandomConv random_conv(random, 3, {stride, 1});
    Conv& conv = random_conv.conv;
    conv.inputs = {random_conv.new_map(type, size * stride, any_of(random, {3, 16, 40, 80}))};
    random_conv.finish(type, size, any_of(random, {1, 16, 24, 70}));
    const bool in_int16 = type == Storage::byte && kernels.has(Operands::int16) && random.chance(0.7);
    const auto layer =
        make_winograd_conv(kernels, conv, random_conv.cache, in_int16 ? Operands::int16 : Operands::fp32);
    CAPTURE(name_of(set), seed, in_int16);
    // Rounding the transformed weights to int16 must cost less than half a step of the activations.
    CHECK(error_beyond_rounding(layer, conv, 1 + seed % 3) < (in_int16 ? 0.01 : 5 * float_error));
  }
}

TEST_CASE("sums of int16 and of bytes do not overflow at the extremes of their inputs") {
  const InstructionSet set = GENERATE(from_range(supported_instruction_sets()));
  const KernelTable kernels = kernels::cpu::kernel_table(set);
  if (!kernels.has(Operands::int8)) return;
  constexpr int channels = 256;
  constexpr int side = 8;
  const int stride = GENERATE(1, 2);
  for (const int period : {1, 2, 3, 4}) {
    Random random{0};
    RandomConv random_conv(random, 3, {stride, 1});
    Conv& conv = random_conv.conv;
    conv.inputs = {random_conv.new_map(Storage::byte, {side, side}, channels)};
    using Limits = std::numeric_limits<RandomMap::Byte>;
    conv.inputs[0].quantisation = {1 / 255.F, Limits::min()};
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const bool is_high = pixel / side % period == 0 && pixel % side % period == 0;
      std::memset(conv.inputs[0].at(pixel), is_high ? Limits::max() : Limits::min(), channels);
    }
    conv.weight = plan::Array::of({1, 3, 3, channels}, std::vector(9 * channels, 1.F / channels));
    conv.bias = plan::Array::of({1}, {0});
    conv.output = random_conv.new_map(Storage::fp32, {side / stride, side / stride}, 1);
    CAPTURE(name_of(set), stride, period);
    CHECK(error_beyond_rounding(make_direct_conv(kernels, conv, random_conv.cache), conv, 1) < float_error);
    if (kernels.has(Operands::int16))
      CHECK(error_beyond_rounding(make_winograd_conv(kernels, conv, random_conv.cache, Operands::int16), conv, 1) <
            0.05);
  }
}

TEST_CASE("the stem convolves the letterboxed image as RGB from 0 to 1, on every instruction set") {
  const InstructionSet set = GENERATE(from_range(supported_instruction_sets()));
  const KernelTable kernels = kernels::cpu::kernel_table(set);
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random{seed};
    const Storage type = any_type(random, kernels);
    const cv::Size input{any_of(random, {32, 96}), 32};
    cv::Mat larger(input.height, input.width + 5, CV_8UC3);
    cv::RNG(seed + 1).fill(larger, cv::RNG::UNIFORM, 0, 256);
    const cv::Size content = input - any_of(random, {cv::Size{0, 0}, {7, 0}, {0, 9}});
    const runtime::FittedImage image{larger({{}, content}), image::fit_letterbox(content, input, false, false)};

    const int kernel = any_of(random, {1, 3, 6});
    const int stride = kernel == 6 ? 2 : any_of(random, {1, 2});
    RandomConv random_conv(random, kernel, {stride, (kernel - 1) / 2});
    Conv& conv = random_conv.conv;
    conv.inputs = {random_conv.new_map(Storage::fp32, input, 3)};
    random_conv.finish(type, input / stride, any_of(random, {8, 16, 48}));
    std::vector<float> weights(conv.weight.values().begin(), conv.weight.values().end());
    for (float& weight : weights) weight *= 255 / 256.F;  // so that they are powers of two with the image's 1/255
    conv.weight = plan::Array::of(conv.weight.shape, weights);
    cv::Mat rgb(input, CV_8UC3);
    image.fit.apply(image.image, rgb);
    for (int pixel = 0; pixel < input.area(); ++pixel)
      for (int c = 0; c < 3; ++c)
        *reinterpret_cast<float*>(conv.inputs[0].at(pixel, c)) = rgb.data[3 * pixel + c] / 255.F;

    Conv without_input = conv;
    without_input.inputs.clear();
    CAPTURE(name_of(set), seed);
    CHECK(error_beyond_rounding(make_stem(kernels, without_input, random_conv.cache, type, &image), conv,
                                1 + seed % 3) < float_error);
  }
}

TEST_CASE("FLORET_MAX_ISA's names cap the instruction set, and another word is refused") {
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  CHECK(best_instruction_set("") == sets.back());
  for (const InstructionSet set : sets) CHECK(best_instruction_set(name_of(set)) == set);
  CHECK_THROWS_AS(best_instruction_set("avx9"), InputError);
}

}  // namespace floret::test
