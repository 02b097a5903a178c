#pragma once

// From 8-bit pixels to a network's input, on a GPU.

#include <cmath>

#include "image/padding.hpp"
#include "kernels/bf16.hpp"

namespace floret::kernels {

/// cuDNN's tensor-core kernels do not take three channels, so it would otherwise add the fourth in a pass of its own.
inline constexpr int padded_input_channels = 4;

/// Channels-last RGB from 0 to 1, with or without a fourth channel of zeros.
template <class T>
struct InputMap {
  struct alignas(padded_input_channels * sizeof(T)) PaddedPixel {
    T channels[padded_input_channels];
  };

  T* data;
  bool is_padded;

  FLORET_KERNEL void set(std::int64_t pixel, int red, int green, int blue) const {
    constexpr float per_level = 1 / 255.0;
    PaddedPixel value{};
    put(value.channels[0], red * per_level);
    put(value.channels[1], green * per_level);
    put(value.channels[2], blue * per_level);
    if (is_padded)
      reinterpret_cast<PaddedPixel*>(data)[pixel] = value;
    else
      for (int channel = 0; channel < 3; ++channel) data[3 * pixel + channel] = value.channels[channel];
  }
};

/// An item is a pixel of packed RGB.
template <class T>
struct ScaleBytes {
  const std::uint8_t* rgb;
  InputMap<T> input;

  FLORET_KERNEL void operator()(std::int64_t pixel) const {
    input.set(pixel, rgb[3 * pixel], rgb[3 * pixel + 1], rgb[3 * pixel + 2]);
  }
};

/// One axis of an image that is resized into the input.
struct AxisFit {
  int source_length;
  int start, length;  ///< In the input
  double step;        ///< Source pixels for each input pixel
};

struct ImageFit {
  AxisFit x, y;
  std::int64_t first_byte;  ///< Of its packed BGR pixels
};

/// The two source pixels round a resized pixel's centre, and their weights in fixed point.
struct LinearTaps {
  static constexpr int one = 1 << 11;
  int first, second;
  int first_weight, second_weight;

  FLORET_KERNEL LinearTaps(const AxisFit& axis, int position) {
    const auto centre = static_cast<float>((position + 0.5) * axis.step - 0.5);
    const float before = floorf(centre);
    first = bounded(static_cast<int>(before), 0, axis.source_length - 1);
    second = bounded(static_cast<int>(before) + 1, 0, axis.source_length - 1);
    second_weight = static_cast<int>(rintf((centre - before) * one));
    first_weight = static_cast<int>(rintf((1 - (centre - before)) * one));
  }
};

/// An item is a pixel of a batch's input. Its bilinear resizing rounds as OpenCV's does for 8-bit images, so that a GPU
/// sees the pixels that the CPU sees.
template <class T>
struct LetterboxPixels {
  const ImageFit* fits;
  const std::uint8_t* bytes;
  int width, height;
  InputMap<T> input;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const auto pixel = static_cast<unsigned>(item);
    const ImageFit fit = fits[pixel / (width * height)];
    const int x = static_cast<int>(pixel % width) - fit.x.start;
    const int y = static_cast<int>(pixel / width % height) - fit.y.start;
    if (x < 0 || x >= fit.x.length || y < 0 || y >= fit.y.length)
      return input.set(item, image::padding_grey, image::padding_grey, image::padding_grey);

    const LinearTaps columns(fit.x, x);
    const LinearTaps rows(fit.y, y);
    // In quarters of a level.
    const auto from_row = [&](int row, int weight, int channel) {
      const std::uint8_t* line = bytes + fit.first_byte + std::int64_t{3} * row * fit.x.source_length + channel;
      const int blend =
          line[3 * columns.first] * columns.first_weight + line[3 * columns.second] * columns.second_weight;
      return (weight * (blend >> 4)) >> 16;
    };
    const auto level = [&](int channel) {
      const int quarters =
          from_row(rows.first, rows.first_weight, channel) + from_row(rows.second, rows.second_weight, channel);
      return (quarters + 2) >> 2;
    };
    input.set(item, level(2), level(1), level(0));
  }
};

}  // namespace floret::kernels
