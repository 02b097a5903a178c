#pragma once

#include "ops/line_kernel.hpp"

namespace floret::ops {

/// An item is a pixel. It writes y = x · gate, and y's greatest and mean value over the channels.
template <class T>
struct GateAndSummarise {
  Map<T> x, y;
  ChannelTable gates;
  T* summary;
  int* greatest_at;
  int pixels_per_image;

  FLORET_KERNEL void operator()(std::int64_t pixel) const {
    float top = 0, total = 0;
    int top_channel = 0;
    for (Element at{pixel, static_cast<int>(pixel / pixels_per_image)}; at.channel < gates.channels; ++at.channel) {
      const float value = x[at] * gates(at.image, at.channel);
      y.set(at, value);
      total += value;
      if (at.channel == 0 || value > top) top = value, top_channel = at.channel;
    }
    put(summary[2 * pixel], top), put(summary[2 * pixel + 1], total / gates.channels);
    greatest_at[pixel] = top_channel;
  }
};

/// Writes the gradient of x, and sums that of the gates.
template <class T>
struct GateGradient {
  static constexpr int terms = 1;
  Map<T> x, dy, dx;
  ChannelTable gates;
  const T* d_summary;
  const int* greatest_at;

  FLORET_KERNEL void operator()(Element at, float* sums) const {
    const float total = dy[at] + widened(d_summary[2 * at.pixel + 1]) / gates.channels +
                        widened(d_summary[2 * at.pixel]) * (greatest_at[at.pixel] == at.channel);
    dx.set(at, total * gates(at.image, at.channel));
    sums[0] = total * x[at];
  }
};

}  // namespace floret::ops
