#pragma once

// The passes of EMA attention over whole maps. With g = x · row gate · column gate, a group's gate is the sigmoid of
// its sum of t = local share · local + gated share · (g − mean) + constant.

#include "kernels/visits.hpp"

namespace floret::kernels {

template <class T>
struct EmaInputSums {
  static constexpr int terms = 2;
  Map<T> x, local;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = x[at];
    sums[1] = local[at];
  }
};

/// As a visit, it sums g − mean and its square.
template <class T>
struct EmaCentred {
  static constexpr int terms = 2;
  Map<T> x;
  ChannelTable row_gates, column_gates, mean;

  template <class At>
  FLORET_KERNEL ValueAt<At> gates(At at) const {
    return row_gates(at.row, at) * column_gates(at.column, at);
  }

  template <class At>
  FLORET_KERNEL ValueAt<At> operator[](At at) const {
    return x[at] * gates(at) - mean(at.image, at);
  }

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = (*this)[at];
    sums[1] = sums[0] * sums[0];
  }
};

/// Forward, y = x · gate. Backward, it writes dy · gate to `y` and the gradient of t to `dt`.
template <class T, bool backward>
struct EmaMix {
  EmaCentred<T> centred;
  Map<T> local, y, dy, dt;
  ChannelTable local_share, gated_share, constant;
  MapShape shape;
  int group;

  /// The first of the `span` channels that an item has.
  template <class At>
  FLORET_KERNEL At first_of(std::int64_t item, int span) const {
    const unsigned parts = shape.channels / span;
    const auto index = static_cast<unsigned>(item);
    return shape.place<At>(index / parts, index % parts * span);
  }

  template <class At>
  FLORET_KERNEL void read(At at, int offset, ValueAt<At>& total, ValueAt<At>& d_gate) const {
    at.channel += offset;
    total = total + (local[at] * local_share(0, at) + centred[at] * gated_share(at.image, at) + constant(at.image, at));
    if constexpr (backward) d_gate = d_gate + dy[at] * centred.x[at];
  }

  template <class At>
  FLORET_KERNEL void write(At at, int offset, const ValueAt<At>& gate, const ValueAt<At>& d_gate) const {
    at.channel += offset;
    y.set(at, (backward ? dy[at] : centred.x[at]) * gate);
    if constexpr (backward) dt.set(at, d_gate * gate * (1.F - gate));
  }

  /// Each lane gains the one `distance` away, which after distances 1, 2, 4, … leaves it its group's sum.
  template <int lanes, int distance = 1>
  FLORET_KERNEL void add_across(float* values) const {
    if (distance >= group) return;
    float sums[lanes];
    for (int lane = 0; lane < lanes; ++lane) sums[lane] = values[lane] + values[lane ^ distance];
    for (int lane = 0; lane < lanes; ++lane) values[lane] = sums[lane];
    if constexpr (2 * distance < lanes) add_across<lanes, 2 * distance>(values);
  }
};

/// An item is one group of a pixel, or one Run of narrower groups. With Runs, one width must divide the other.
template <class T, bool backward, class At>
struct EmaMixGroup {
  EmaMix<T, backward> mix;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const int span = greater(mix.group, int{At::channels});
    const At first = mix.template first_of<At>(item, span);
    ValueAt<At> total{};
    ValueAt<At> d_gate{};
    for (int offset = 0; offset < span; offset += At::channels) mix.read(first, offset, total, d_gate);
    if constexpr (At::channels > 1) {
      mix.template add_across<run_length>(total.of);
      if constexpr (backward) mix.template add_across<run_length>(d_gate.of);
    }
    const auto gate = sigmoid<T>(total);
    for (int offset = 0; offset < span; offset += At::channels) mix.write(first, offset, gate, d_gate);
  }
};

/// For the CPU's vectors. An item is `lanes` channels of a pixel, which the group's width must divide.
template <class T, bool backward>
struct EmaMixVector {
  static constexpr int lanes = 16;
  EmaMix<T, backward> mix;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const auto first = mix.template first_of<Element>(item, lanes);
    float totals[lanes]{};
    float d_gates[lanes]{};
    FLORET_INDEPENDENT
    for (int lane = 0; lane < lanes; ++lane) mix.read(first, lane, totals[lane], d_gates[lane]);
    mix.template add_across<lanes>(totals);
    if constexpr (backward) mix.template add_across<lanes>(d_gates);
    FLORET_INDEPENDENT
    for (int lane = 0; lane < lanes; ++lane) write_lane(first, lane, totals[lane], d_gates[lane]);
  }

  FLORET_KERNEL void write_lane(Element first, int lane, float total, float d_gate) const {
    mix.write(first, lane, sigmoid<T>(total), d_gate);
  }
};

/// The gradients of the three coefficients of t.
template <class T>
struct EmaShareGradients {
  static constexpr int terms = 3;
  EmaCentred<T> centred;
  Map<T> local, dt;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = dt[at] * local[at];
    sums[1] = dt[at] * centred[at];
    sums[2] = dt[at];
  }
};

/// Summed along a row or a column, it is the gradient of the logarithm of that line's gate.
template <class T>
struct EmaGateGradient {
  static constexpr int terms = 1;
  EmaCentred<T> centred;
  Map<T> dt;
  ChannelTable gated_share, through_mean, through_variance;

  /// Of x, through g.
  template <class At>
  FLORET_KERNEL ValueAt<At> dx(At at) const {
    return centred.gates(at) * gated_share(at.image, at) *
           (dt[at] - through_mean(at.image, at) - centred[at] * through_variance(at.image, at));
  }

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* sums) const {
    sums[0] = dx(at) * centred.x[at];
  }
};

template <class T>
struct EmaInputGradients {
  static constexpr int terms = 0;
  EmaGateGradient<T> gated;
  Map<T> direct, dx, d_local;
  ChannelTable through_rows, through_columns, local_share, through_local_mean;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    const auto of_x = direct[at] + gated.dx(at) + through_rows(at.row, at) + through_columns(at.column, at);
    const auto of_local = gated.dt[at] * local_share(0, at) + through_local_mean(at.image, at);
    dx.set(at, of_x);
    d_local.set(at, of_local);
  }
};

}  // namespace floret::kernels
