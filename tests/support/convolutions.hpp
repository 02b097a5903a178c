#pragma once

// Random convolutions for the CPU executor's layers, and their results by the textbook's loops in double precision.

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "kernels/bf16.hpp"
#include "runtime/cpu/conv.hpp"

namespace floret::test {

template <class T>
T any_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(choices.size())];
}

/// A map of random values with its memory. Its pixels are `channels`, then `margin` more, then padding up to a vector.
class RandomMap {
 public:
  using Storage = runtime::cpu::Storage;
  using Byte = kernels::cpu::Byte;

  RandomMap(Random& random, Storage type, cv::Size size, int channels, int margin = 0) {
    constexpr int widest_vector = 16;
    const int stored_channels = runtime::cpu::rounded_up(channels + margin, widest_vector);
    view = {nullptr, type, size.height, size.width, channels, stored_channels * bytes_of(type)};
    if (type == Storage::byte)
      view.quantisation = {any_of(random, {0.02F, 0.03F}),
                           any_of(random, {0, 70, 128}) + std::numeric_limits<Byte>::min()};
    memory_ = runtime::cpu::AlignedBytes((view.pixels() + 1) * std::size_t(view.pitch));
    view.data = memory_.data();
    for (int i = 0; i < view.pixels() * stored_channels; ++i) {
      const auto value = static_cast<float>(random.uniform(-2, 2));
      if (type == Storage::fp32) reinterpret_cast<float*>(view.data)[i] = value;
      if (type == Storage::bf16) kernels::put(reinterpret_cast<kernels::Bf16*>(view.data)[i], value);
      if (type == Storage::byte) view.data[i] = static_cast<std::byte>(random.below(256));
    }
  }

  runtime::cpu::MapView view;

 private:
  runtime::cpu::AlignedBytes memory_;
};

/// Zero beyond the map.
inline double value_at(const runtime::cpu::MapView& map, int y, int x, int channel) {
  if (y < 0 || x < 0 || y >= map.height || x >= map.width) return 0;
  const std::byte* place = map.at(y * map.width + x, channel);
  if (map.type == RandomMap::Storage::fp32) return *reinterpret_cast<const float*>(place);
  if (map.type == RandomMap::Storage::bf16) return kernels::widened(*reinterpret_cast<const kernels::Bf16*>(place));
  return map.quantisation.scale * (*reinterpret_cast<const RandomMap::Byte*>(place) - map.quantisation.zero);
}

/// Weights of one magnitude, a power of two, which bf16 and int8 hold exactly. They keep the sums near 1.
inline plan::Array random_signs(Random& random, int outputs, int kernel, int inputs) {
  const auto magnitude = static_cast<float>(std::exp2(-std::ceil(std::log2(2 * kernel * std::sqrt(inputs)))));
  std::vector<float> weights(std::size_t(outputs) * kernel * kernel * inputs);
  for (float& weight : weights) weight = random.chance(0.5) ? magnitude : -magnitude;
  return plan::Array::of({outputs, kernel, kernel, inputs}, weights);
}

inline plan::Array random_bias(Random& random, int outputs) {
  std::vector<float> bias(outputs);
  for (float& value : bias) value = static_cast<float>(random.uniform(-1, 1));
  return plan::Array::of({outputs}, bias);
}

inline double expected_output(const runtime::cpu::Conv& conv, int y, int x, int channel) {
  const auto [stride, padding, dilation, groups] = conv.geometry;
  const int kernel = conv.kernel();
  const float* weight = conv.weight.first.get() + channel * kernel * kernel * conv.input_channels();
  double sum = conv.bias.values()[channel];
  for (int tap = 0; tap < kernel * kernel; ++tap) {
    for (const runtime::cpu::MapView& input : conv.inputs) {
      for (int c = 0; c < input.channels; ++c) {
        sum += *weight * value_at(input, y * stride - padding + tap / kernel * dilation,
                                  x * stride - padding + tap % kernel * dilation, c);
        ++weight;
      }
    }
  }
  if (conv.coarse) sum += value_at(*conv.coarse, y / 2, x / 2, channel);
  if (conv.activation == Activation::silu) sum /= 1 + std::exp(-sum);
  if (conv.activation == Activation::relu) sum = std::max(sum, 0.0);
  return conv.residual ? sum + value_at(*conv.residual, y, x, channel) : sum;
}

/// Runs the layer, and returns by how much its worst output is further from the truth than the output's rounding
/// explains. It looks at a sample of a large output.
inline double error_beyond_rounding(const runtime::cpu::Layer& layer, const runtime::cpu::Conv& conv, int threads) {
  constexpr int most_samples = 300;
  runtime::cpu::Team team(threads, layer.scratch_bytes);
  layer.run(team);
  const runtime::cpu::MapView& output = conv.output;
  const auto [scale, zero] = output.quantisation;
  const int count = output.pixels() * output.channels;
  Random random{0};
  double worst = 0;
  for (int sample = 0; sample < std::min(count, most_samples); ++sample) {
    const int index = count <= most_samples ? sample : static_cast<int>(random.below(count));
    const int pixel = index / output.channels;
    double expected = expected_output(conv, pixel / output.width, pixel % output.width, index % output.channels);
    double rounding = 0;
    if (output.type == RandomMap::Storage::bf16) rounding = std::abs(expected) * 0x1p-8 + 5e-4;
    if (output.type == RandomMap::Storage::byte) {
      using Limits = std::numeric_limits<RandomMap::Byte>;
      expected = std::clamp<double>(expected, scale * (Limits::min() - zero), scale * (Limits::max() - zero));
      rounding = scale / 2 + std::abs(expected) * 5e-4 + 5e-4;  // the activation is rough before such rounding
    }
    const double error =
        std::abs(value_at(output, pixel / output.width, pixel % output.width, index % output.channels) - expected);
    worst = std::isfinite(error) ? std::max(worst, error - rounding) : INFINITY;
  }
  return worst;
}

}  // namespace floret::test
