#pragma once

// Visits for inference on a GPU. Each writes its result to every place that needs it, so that splits and
// concatenations cost no launch.

#include <floret/activation.hpp>

#include "kernels/visits.hpp"

namespace floret::kernels {

inline constexpr int most_destinations = 4;

/// A map that takes the result's channels from `first` to before `end`.
template <class T>
struct Destination {
  Map<T> map;
  int first, end;
};

template <class T, class Source>
struct Scatter {
  static constexpr int terms = 0;
  Source source;
  Destination<T> destinations[most_destinations];  ///< Those not in use take no channels

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    const ValueAt<At> value = source(at);
    for (const Destination<T>& destination : destinations) {
      if (at.channel < destination.first || at.channel >= destination.end) continue;
      At there = at;
      there.channel -= destination.first;
      destination.map.set(there, value);
    }
  }
};

/// What follows a convolution in a plan: the bias, the activation, and a residual if there is one. It may work in
/// place.
template <class T>
struct FinishedConv {
  Map<T> y, residual;
  ChannelTable bias;
  Activation activation;

  template <class At>
  FLORET_KERNEL ValueAt<At> operator()(At at) const {
    const ValueAt<At> added = residual.data ? residual[at] : ValueAt<At>{};
    const ValueAt<At> z = y[at] + bias(0, at);
    if (activation == Activation::silu) return z * sigmoid<T>(z) + added;
    if (activation == Activation::relu)
      return by_lane<At>([&](int lane) { return greater(0.F, lane_of(z, lane)); }) + added;
    return z + added;
  }
};

/// A map of twice the size, from the nearest pixel.
template <class T>
struct Upsampled {
  Map<T> x;
  int source_width;

  template <class At>
  FLORET_KERNEL ValueAt<At> operator()(At at) const {
    const int column = at.column - at.image * 2 * source_width;
    return x.at_pixel(std::int64_t{at.row / 2} * source_width + column / 2, at);
  }
};

/// The greatest value within `radius` pixels along both axes. NaN wins, as in LibTorch.
template <class T>
struct Pooled {
  Map<T> x;
  MapShape shape;
  int radius;

  template <class At>
  FLORET_KERNEL ValueAt<At> operator()(At at) const {
    const int row = at.row - at.image * shape.height;
    const int column = at.column - at.image * shape.width;
    const int left = -lesser(radius, column);
    const int right = lesser(radius, shape.width - 1 - column);
    ValueAt<At> top = x[at];
    for (int down = -lesser(radius, row); down <= lesser(radius, shape.height - 1 - row); ++down) {
      FLORET_OVERLAP_LOADS
      for (int across = left; across <= right; ++across) {
        const ValueAt<At> other = x.at_pixel(at.pixel + down * shape.width + across, at);
        top = by_lane<At>([&](int lane) {
          const float value = lane_of(other, lane);
          return value > lane_of(top, lane) || value != value ? value : lane_of(top, lane);
        });
      }
    }
    return top;
  }
};

}  // namespace floret::kernels
