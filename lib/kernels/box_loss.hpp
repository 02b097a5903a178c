#pragma once

// The shipped box losses with their gradients. loss/box_losses.cpp has their plain forms, with their sources.

#include <cstdint>

#include "kernels/dual.hpp"
#include "kernels/floors.hpp"

namespace floret::kernels {

enum class BoxLossKind { ciou, eiou, siou, wiou1 };

namespace box_loss {

using dual::Dual;

constexpr float eps = iou_eps;

/// A predicted box against its target, along x or y.
struct Axis {
  Dual exact_size, size;
  float exact_target_size, target_size;
  Dual enclosing, common, offset;

  FLORET_KERNEL Axis(const float* predicted, const float* target, int axis, float added) {
    const Dual low = dual::variable(predicted[axis], axis);
    const Dual high = dual::variable(predicted[axis + 2], axis + 2);
    const float target_low = target[axis];
    const float target_high = target[axis + 2];
    exact_size = high - low;
    size = exact_size + added;
    exact_target_size = target_high - target_low;
    target_size = exact_target_size + added;
    enclosing = dual::maximum(high, target_high) - dual::minimum(low, target_low);
    common = dual::at_least(dual::minimum(high, target_high) - dual::maximum(low, target_low), 0);
    offset = (target_low + target_high - low - high) / 2;
  }
};

struct Pair {
  Axis x, y;

  FLORET_KERNEL Dual intersection() const { return x.common * y.common; }
  FLORET_KERNEL Dual distance_squared() const { return dual::square(x.offset) + dual::square(y.offset); }
  FLORET_KERNEL Dual diagonal_squared() const { return dual::square(x.enclosing) + dual::square(y.enclosing); }

  FLORET_KERNEL Dual iou() const {
    return intersection() / (x.size * y.size + x.target_size * y.target_size - intersection() + eps);
  }

  FLORET_KERNEL Dual exact_iou() const {
    const Dual either = x.exact_size * y.exact_size + x.exact_target_size * y.exact_target_size - intersection();
    return intersection() / dual::at_least(either, float{least_area});
  }

  FLORET_KERNEL Dual diou() const { return 1 - iou() + distance_squared() / (diagonal_squared() + eps); }

  FLORET_KERNEL Dual ciou() const {
    constexpr float four_over_pi_squared = 0.405284735F;
    const Dual v =
        four_over_pi_squared * dual::square(atanf(x.target_size / y.target_size) - dual::atan(x.size / y.size));
    const float alpha = v.value / (v.value - iou().value + (1 + eps));
    return diou() + v * alpha;
  }

  FLORET_KERNEL Dual eiou() const {
    const auto size_term = [](const Axis& a) {
      return dual::square(a.size - a.target_size) / (dual::square(a.enclosing) + eps);
    };
    return diou() + (size_term(x) + size_term(y));
  }

  FLORET_KERNEL Dual siou() const {
    const Dual dx = x.offset + eps;
    const Dual dy = y.offset + eps;
    const Dual minus_gamma =
        2 * dual::abs(dx * dy) / dual::at_least(dual::square(dx) + dual::square(dy), float{least_square_offset}) - 2;
    const Dual distance = 2 - (dual::exp(minus_gamma * dual::square(dx / x.enclosing)) +
                               dual::exp(minus_gamma * dual::square(dy / y.enclosing)));
    const auto shape_term = [](const Axis& a) {
      const Dual mismatch = dual::abs(a.size - a.target_size) / dual::maximum(a.size, a.target_size);
      return dual::square(dual::square(1 - dual::exp(0 - mismatch)));
    };
    return 1 - iou() + (distance + (shape_term(x) + shape_term(y))) / 2;
  }

  FLORET_KERNEL Dual wiou1() const {
    return (1 - exact_iou()) * dual::exp(distance_squared() / greater(diagonal_squared().value, float{least_area}));
  }

  FLORET_KERNEL Dual loss(BoxLossKind kind) const {
    if (kind == BoxLossKind::ciou) return ciou();
    if (kind == BoxLossKind::eiou) return eiou();
    return kind == BoxLossKind::siou ? siou() : wiou1();
  }
};

}  // namespace box_loss

/// An item is a pair of boxes, each four corners. One that is not counted gives zeros.
struct BoxLossAndGradient {
  BoxLossKind kind;
  float added_height;
  const float *predicted, *target;
  const bool* counted;
  float *losses, *qualities;
  float* slopes;  ///< Of the loss, by the predicted corners

  FLORET_KERNEL void operator()(std::int64_t item) const {
    dual::Dual loss;
    float quality = 0;
    if (counted[item]) {
      const box_loss::Pair pair{{predicted + 4 * item, target + 4 * item, 0, 0},
                                {predicted + 4 * item, target + 4 * item, 1, added_height}};
      loss = pair.loss(kind);
      quality = kind == BoxLossKind::wiou1 ? pair.exact_iou().value : 1 - loss.value;
    }
    losses[item] = loss.value;
    qualities[item] = quality;
    for (int corner = 0; corner < 4; ++corner) slopes[4 * item + corner] = loss.slopes[corner];
  }
};

}  // namespace floret::kernels
