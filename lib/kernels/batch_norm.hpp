#pragma once

// Batch normalisation and SiLU are bound by memory. Fused, they read the convolution's output twice in each direction
// and keep nothing else for the backward pass.

#include "kernels/run.hpp"

namespace floret::kernels {

/// The rows of the table that normalises: z = scale · x + shift.
enum NormRow { norm_scale, norm_shift, norm_mean, norm_inverse_deviation, norm_rows };

/// About the first pixel, so that a large mean does not cancel the variance.
template <class T>
struct NormMoments {
  static constexpr int terms = 2;
  Map<T> x;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = x[at] - x.at_pixel(0, at);
    sums[1] = sums[0] * sums[0];
  }
};

/// Fills the table from the totals of NormMoments, and updates the running statistics.
template <class T>
struct FinishNormMoments {
  static constexpr int terms = 2;
  const T* first_pixel;
  ChannelTable table;
  const float *weight, *bias;
  float *running_mean, *running_variance;
  float pixels, eps, momentum;

  FLORET_KERNEL void operator()(int channel, const float* totals) const {
    const float offset = totals[0] / pixels;
    const float mean = widened(first_pixel[channel]) + offset;
    const float spread = totals[1] / pixels - offset * offset;
    const float variance = spread < 0 ? 0 : spread;
    const float inverse_deviation = 1 / sqrtf(variance + eps);
    const float scale = weight[channel] * inverse_deviation;
    table.entry(norm_mean, channel) = mean;
    table.entry(norm_inverse_deviation, channel) = inverse_deviation;
    table.entry(norm_scale, channel) = scale;
    table.entry(norm_shift, channel) = bias[channel] - mean * scale;

    const float unbiased_variance = variance * pixels / greater(pixels - 1, 1.F);
    running_mean[channel] += momentum * (mean - running_mean[channel]);
    running_variance[channel] += momentum * (unbiased_variance - running_variance[channel]);
  }
};

template <class T, bool adds>
struct NormSilu {
  static constexpr int terms = 0;
  Map<T> x, residual, y;
  ChannelTable table;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    const auto z = table(norm_scale, at) * x[at] + table(norm_shift, at);
    if constexpr (adds)
      y.set(at, z * sigmoid<T>(z) + residual[at]);
    else
      y.set(at, z * sigmoid<T>(z));
  }
};

/// Its totals are the gradients of the bias and of the weight.
template <class T>
struct NormGradientSums {
  static constexpr int terms = 2;
  Map<T> x, dy;
  ChannelTable table;

  template <class At>
  FLORET_KERNEL ValueAt<At> standardised(At at) const {
    return (x[at] - table(norm_mean, at)) * table(norm_inverse_deviation, at);
  }

  template <class At>
  FLORET_KERNEL ValueAt<At> dz(At at) const {
    const auto z = table(norm_scale, at) * x[at] + table(norm_shift, at);
    const auto gate = sigmoid<T>(z);
    return dy[at] * gate * (1.F + z * (1.F - gate));
  }

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = dz(at);
    sums[1] = sums[0] * standardised(at);
  }
};

struct KeepNormTotals {
  static constexpr int terms = 2;
  ChannelTable kept;

  FLORET_KERNEL void operator()(int channel, const float* totals) const {
    for (int term = 0; term < terms; ++term) kept.entry(term, channel) = totals[term];
  }
};

template <class T>
struct NormInputGradient {
  static constexpr int terms = 0;
  NormGradientSums<T> layer;
  ChannelTable totals;
  float inverse_pixels;
  Map<T> dx;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    const auto through_statistics = totals(0, at) + totals(1, at) * layer.standardised(at);
    dx.set(at, layer.table(norm_scale, at) * (layer.dz(at) - through_statistics * inverse_pixels));
  }
};

}  // namespace floret::kernels
