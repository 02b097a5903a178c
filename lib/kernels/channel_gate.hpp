#pragma once

#include "kernels/run.hpp"

namespace floret::kernels {

/// An item is a pixel. It writes y = x · gate, and y's greatest and mean value over the channels.
template <class T, class At>
struct GateAndSummarise {
  Map<T> x, y;
  ChannelTable gates;
  T* summary;
  int* greatest_at;
  int pixels_per_image;

  FLORET_KERNEL void operator()(std::int64_t pixel) const {
    float top = 0;
    float total = 0;
    int top_channel = 0;
    At at{Element{pixel, static_cast<int>(pixel / pixels_per_image)}};
    for (; at.channel < gates.channels; at.channel += At::channels) {
      const auto values = x[at] * gates(at.image, at);
      y.set(at, values);
      for (int lane = 0; lane < At::channels; ++lane) {
        const float value = lane_of(values, lane);
        total += value;
        if (at.channel + lane > 0 && !(value > top)) continue;
        top = value;
        top_channel = at.channel + lane;
      }
    }
    put(summary[2 * pixel], top);
    put(summary[2 * pixel + 1], total / gates.channels);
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

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    const int greatest_lane = greatest_at[at.pixel] - at.channel;
    const auto is_greatest = by_lane<At>([&](int lane) { return float(lane == greatest_lane); });
    const auto total =
        dy[at] + widened(d_summary[2 * at.pixel + 1]) / gates.channels + widened(d_summary[2 * at.pixel]) * is_greatest;
    sums[0] = total * x[at];
    dx.set(at, total * gates(at.image, at));
  }
};

}  // namespace floret::kernels
