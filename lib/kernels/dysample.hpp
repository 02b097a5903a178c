#pragma once

#include <cstdint>

#include "kernels/run.hpp"

namespace floret::kernels {

/// An output pixel's place between four input pixels, for a run of channels within one group.
struct SamplePoint {
  int channels;
  std::int64_t output, offset;       ///< Indices of its first channel, and of its offset along x
  std::int64_t corner, right, down;  ///< Index of the top left input, and the steps to the others
  float along_x, along_y;            ///< From 0 to 1
  bool free_x, free_y;               ///< False where the border holds the position
};

/// All maps are channels-last. An item is `span` channels of one output pixel: one, a Run, a group, or all.
struct ResampleGeometry {
  const float* offsets;
  int height, width, channels, groups, span;

  template <class Visit>
  FLORET_KERNEL void each_point(std::int64_t item, const Visit& visit) const {
    const unsigned items_per_pixel = channels / span;
    const int pixel = static_cast<unsigned>(item) / items_per_pixel;
    const int first = static_cast<unsigned>(item) % items_per_pixel * span;
    const int group_width = channels / groups;
    const int column = pixel % (2 * width);
    const int row = pixel / (2 * width) % (2 * height);
    const int image = pixel / (4 * width * height);
    const std::int64_t first_pixel = std::int64_t{image} * height * width;
    std::int64_t offset = (first_pixel + row / 2 * width + column / 2) * 8 * groups + 4 * (first / group_width) +
                          2 * (row % 2) + column % 2;
    for (int channel = first; channel < first + span; channel += group_width) {
      const float raw_x = (column >> 1) + offsets[offset];
      const float raw_y = (row >> 1) + offsets[offset + 4 * groups];
      const float x = bounded(raw_x, 0.F, width - 1.F);
      const float y = bounded(raw_y, 0.F, height - 1.F);
      const int left = static_cast<int>(x);
      const int top = static_cast<int>(y);
      visit(SamplePoint{lesser(span, group_width), std::int64_t{pixel} * channels + channel, offset,
                        (first_pixel + top * width + left) * channels + channel, left + 1 < width ? channels : 0,
                        top + 1 < height ? width * channels : 0, x - left, y - top, raw_x == x, raw_y == y});
      offset += 4;
    }
  }
};

template <class T, class At>
FLORET_KERNEL void resample_point(const SamplePoint& p, const T* input, T* output) {
  const T* in = input + p.corner;
  T* out = output + p.output;
  FLORET_SIMD()
  for (int c = 0; c < p.channels; c += At::channels) {
    const auto top = load(in + c, At{}) * (1 - p.along_x) + load(in + c + p.right, At{}) * p.along_x;
    const auto bottom =
        load(in + c + p.down, At{}) * (1 - p.along_x) + load(in + c + p.down + p.right, At{}) * p.along_x;
    store(out + c, top + (bottom - top) * p.along_y);
  }
}

template <class T, class At>
struct ResampleForward {
  ResampleGeometry geometry;
  const T* input;
  T* output;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    geometry.each_point(item, [this](const SamplePoint p) { resample_point<T, At>(p, input, output); });
  }
};

/// Many outputs add into one input. They do so in fixed point, where the order of additions does not matter.
template <class T>
struct ResampleInputGradient {
  ResampleGeometry geometry;
  const T* output_gradient;
  const float* scale;  ///< Fixed-point steps in 1; zero or NaN if the gradient is not finite
  std::int64_t* input_gradient;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    if (!(*scale > 0)) return;
    geometry.each_point(item, [this](const SamplePoint p) {
      const T* from = output_gradient + p.output;
      for (int tap = 0; tap < 4; ++tap) {
        const float weight = *scale * (tap % 2 ? p.along_x : 1 - p.along_x) * (tap / 2 ? p.along_y : 1 - p.along_y);
        std::int64_t* to = input_gradient + p.corner + tap % 2 * p.right + tap / 2 * p.down;
        FLORET_SIMD()
        for (int c = 0; c < p.channels; ++c) {
          const auto steps = static_cast<std::int64_t>(weight * widened(from[c]));
#ifdef __CUDA_ARCH__
          atomicAdd(reinterpret_cast<unsigned long long*>(to + c), static_cast<unsigned long long>(steps));
#else
        to[c] += steps;
#endif
        }
      }
    });
  }
};

/// `geometry.span` must cover whole groups.
template <class T, class At>
struct ResampleOffsetGradient {
  ResampleGeometry geometry;
  const T *input, *output_gradient;
  float* offset_gradient;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    geometry.each_point(item, [this](const SamplePoint p) {
      const T* in = input + p.corner;
      float by_x = 0;
      float by_y = 0;
      FLORET_SIMD(reduction(+ : by_x, by_y))
      for (int c = 0; c < p.channels; c += At::channels) {
        const auto top_left = load(in + c, At{});
        const auto top_right = load(in + c + p.right, At{});
        const auto bottom_left = load(in + c + p.down, At{});
        const auto bottom_right = load(in + c + p.down + p.right, At{});
        const auto gradient = load(output_gradient + p.output + c, At{});
        const auto slope_x = (top_right - top_left) * (1 - p.along_y) + (bottom_right - bottom_left) * p.along_y;
        const auto slope_y = (bottom_left - top_left) * (1 - p.along_x) + (bottom_right - top_right) * p.along_x;
        by_x += sum_of_lanes(gradient * slope_x);
        by_y += sum_of_lanes(gradient * slope_y);
      }
      offset_gradient[p.offset] = p.free_x ? by_x : 0;
      offset_gradient[p.offset + 4 * geometry.groups] = p.free_y ? by_y : 0;
    });
  }
};

}  // namespace floret::kernels
