#pragma once

// The passes of EMA attention over whole maps. With g = x · row gate · column gate, a group's gate is the sigmoid of
// its sum of t = local share · local + gated share · (g − mean) + constant.

#include "ops/line_kernel.hpp"
#include "ops/sigmoid.hpp"

namespace floret::ops {

template <class T>
struct EmaInputSums {
  static constexpr int terms = 2;
  Map<T> x, local;

  FLORET_KERNEL void operator()(Element at, float* sums) const { sums[0] = x[at], sums[1] = local[at]; }
};

/// As a visit, it sums g − mean and its square.
template <class T>
struct EmaCentred {
  static constexpr int terms = 2;
  Map<T> x;
  ChannelTable row_gates, column_gates, mean;

  FLORET_KERNEL float gates(Element at) const {
    return row_gates(at.row, at.channel) * column_gates(at.column, at.channel);
  }
  FLORET_KERNEL float operator[](Element at) const { return x[at] * gates(at) - mean(at.image, at.channel); }
  FLORET_KERNEL void operator()(Element at, float* sums) const { sums[0] = (*this)[at], sums[1] = sums[0] * sums[0]; }
};

/// Forward, y = x · gate. Backward, it writes dy · gate to `y` and the gradient of t to `dt`. An item is one group of a
/// pixel, or with `lanes`, that many channels, which the group's width must divide.
template <class T, bool backward, int lanes = 0>
struct EmaMix {
  EmaCentred<T> centred;
  Map<T> local, y, dy, dt;
  ChannelTable local_share, gated_share, constant;
  unsigned height, width;
  int group;

  FLORET_KERNEL void read(Element at, int lane, float& total, float& d_gate) const {
    at.channel += lane;
    total += local[at] * local_share(0, at.channel) + centred[at] * gated_share(at.image, at.channel) +
             constant(at.image, at.channel);
    if constexpr (backward) d_gate += dy[at] * centred.x[at];
  }

  FLORET_KERNEL void write(Element at, int lane, float gate, float d_gate) const {
    at.channel += lane;
    y.set(at, (backward ? dy[at] : centred.x[at]) * gate);
    if constexpr (backward) dt.set(at, d_gate * gate * (1 - gate));
  }

  /// Each lane gains the one `distance` away, which after distances 1, 2, 4, … leaves it its group's sum.
  template <int distance>
  FLORET_KERNEL void add_across(float* values) const {
    if (distance >= group) return;
    float sums[lanes];
    for (int lane = 0; lane < lanes; ++lane) sums[lane] = values[lane] + values[lane ^ distance];
    for (int lane = 0; lane < lanes; ++lane) values[lane] = sums[lane];
    if constexpr (2 * distance < lanes) add_across<2 * distance>(values);
  }

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const int span = lanes > 0 ? lanes : group;
    const unsigned parts = constant.channels / span, pixel = static_cast<unsigned>(item) / parts, row = pixel / width;
    const int image = row / height;
    const Element first{pixel, image, int(row), int(image * width + pixel % width), int(unsigned(item) % parts * span)};
    float totals[lanes + 1]{}, d_gates[lanes + 1]{};
    if constexpr (lanes == 0) {
      for (int i = 0; i < group; ++i) read(first, i, totals[0], d_gates[0]);
      const float gate = sigmoid<T>(totals[0]);
      for (int i = 0; i < group; ++i) write(first, i, gate, d_gates[0]);
    } else {
      FLORET_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) read(first, lane, totals[lane], d_gates[lane]);
      add_across<1>(totals);
      if constexpr (backward) add_across<1>(d_gates);
      FLORET_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) write(first, lane, sigmoid<T>(totals[lane]), d_gates[lane]);
    }
  }
};

/// The gradients of the three coefficients of t.
template <class T>
struct EmaShareGradients {
  static constexpr int terms = 3;
  EmaCentred<T> centred;
  Map<T> local, dt;

  FLORET_KERNEL void operator()(Element at, float* sums) const {
    sums[0] = dt[at] * local[at], sums[1] = dt[at] * centred[at], sums[2] = dt[at];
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
  FLORET_KERNEL float dx(Element at) const {
    return centred.gates(at) * gated_share(at.image, at.channel) *
           (dt[at] - through_mean(at.image, at.channel) - centred[at] * through_variance(at.image, at.channel));
  }

  FLORET_KERNEL void operator()(Element at, float* sums) const { sums[0] = dx(at) * centred.x[at]; }
};

template <class T>
struct EmaInputGradients {
  static constexpr int terms = 0;
  EmaGateGradient<T> gated;
  Map<T> direct, dx, d_local;
  ChannelTable through_rows, through_columns, local_share, through_local_mean;

  FLORET_KERNEL void operator()(Element at, float* /*sums*/) const {
    dx.set(at, direct[at] + gated.dx(at) + through_rows(at.row, at.channel) + through_columns(at.column, at.channel));
    d_local.set(at, gated.dt[at] * local_share(0, at.channel) + through_local_mean(at.image, at.channel));
  }
};

}  // namespace floret::ops
