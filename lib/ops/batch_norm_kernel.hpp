#pragma once

// Batch normalisation and SiLU are bound by memory. Fused, they read the convolution's output twice in each direction
// and keep nothing else for the backward pass.

#include "ops/line_kernel.hpp"
#include "ops/sigmoid.hpp"

namespace floret::ops {

/// The rows of the table that normalises: z = scale · x + shift.
enum NormRow { norm_scale, norm_shift, norm_mean, norm_inverse_deviation, norm_rows };

/// About the first pixel, so that a large mean does not cancel the variance.
template <class T>
struct NormMoments {
  static constexpr int terms = 2;
  Map<T> x;

  FLORET_KERNEL void operator()(Element at, float* sums) const {
    sums[0] = x[at] - widened(x.data[at.channel]);
    sums[1] = sums[0] * sums[0];
  }
};

/// An item is a channel. It fills the table from the totals of NormMoments, and updates the running statistics.
template <class T>
struct FinishNormMoments {
  const T* first_pixel;
  ChannelTable totals, table;
  const float *weight, *bias;
  float *running_mean, *running_variance;
  float pixels, eps, momentum;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const int c = static_cast<int>(item);
    const float offset = totals(0, c) / pixels, mean = widened(first_pixel[c]) + offset;
    const float spread = totals(1, c) / pixels - offset * offset, variance = spread < 0 ? 0 : spread;
    table(norm_mean, c) = mean, table(norm_inverse_deviation, c) = 1 / sqrtf(variance + eps);
    table(norm_scale, c) = weight[c] * table(norm_inverse_deviation, c);
    table(norm_shift, c) = bias[c] - mean * table(norm_scale, c);
    running_mean[c] += momentum * (mean - running_mean[c]);
    running_variance[c] += momentum * (variance * pixels / greater(pixels - 1, 1.F) - running_variance[c]);
  }
};

template <class T, bool adds>
struct NormSilu {
  static constexpr int terms = 0;
  Map<T> x, residual, y;
  ChannelTable table;

  FLORET_KERNEL void operator()(Element at, float* /*sums*/) const {
    const float z = table(norm_scale, at.channel) * x[at] + table(norm_shift, at.channel);
    y.set(at, adds ? z * sigmoid<T>(z) + residual[at] : z * sigmoid<T>(z));
  }
};

/// Its totals are the gradients of the bias and of the weight.
template <class T>
struct NormGradientSums {
  static constexpr int terms = 2;
  Map<T> x, dy;
  ChannelTable table;

  FLORET_KERNEL float standardised(Element at) const {
    return (x[at] - table(norm_mean, at.channel)) * table(norm_inverse_deviation, at.channel);
  }

  FLORET_KERNEL float dz(Element at) const {
    const float z = table(norm_scale, at.channel) * x[at] + table(norm_shift, at.channel), gate = sigmoid<T>(z);
    return dy[at] * gate * (1 + z * (1 - gate));
  }

  FLORET_KERNEL void operator()(Element at, float* sums) const {
    sums[0] = dz(at), sums[1] = sums[0] * standardised(at);
  }
};

template <class T>
struct NormInputGradient {
  static constexpr int terms = 0;
  NormGradientSums<T> layer;
  ChannelTable totals;
  float inverse_pixels;
  Map<T> dx;

  FLORET_KERNEL void operator()(Element at, float* /*sums*/) const {
    const float through_statistics = totals(0, at.channel) + totals(1, at.channel) * layer.standardised(at);
    dx.set(at, layer.table(norm_scale, at.channel) * (layer.dz(at) - through_statistics * inverse_pixels));
  }
};

/// What follows a convolution in a plan: the bias, then SiLU and a residual if there are any. It works in place.
template <class T>
struct FinishConv {
  static constexpr int terms = 0;
  Map<T> y, residual;
  const T* bias;
  bool silu;

  FLORET_KERNEL void operator()(Element at, float* /*sums*/) const {
    const float z = y[at] + widened(bias[at.channel]);
    y.set(at, (silu ? z * sigmoid<T>(z) : z) + (residual.data ? residual[at] : 0));
  }
};

}  // namespace floret::ops
