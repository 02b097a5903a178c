#pragma once

// Forward-mode differentiation, so that a kernel writes a box loss once and gets its gradient too. At a kink, each
// function takes the slope that LibTorch takes.

#include <cmath>

#include "core/simd.hpp"

namespace floret::kernels::dual {

/// A value, and its derivatives by the four corners of a box.
struct Dual {
  float value;
  float slopes[4];

  FLORET_KERNEL Dual(float constant = 0) : value(constant), slopes{} {}
};

FLORET_KERNEL Dual variable(float value, int number) {
  Dual result = value;
  result.slopes[number] = 1;
  return result;
}

/// The chain rule, for a function of `a` and `b` with that value and those derivatives.
FLORET_KERNEL Dual chain(float value, const Dual& a, float by_a, const Dual& b = {}, float by_b = 0) {
  Dual result = value;
  for (int i = 0; i < 4; ++i) result.slopes[i] = a.slopes[i] * by_a + b.slopes[i] * by_b;
  return result;
}

FLORET_KERNEL Dual operator+(const Dual& a, const Dual& b) { return chain(a.value + b.value, a, 1, b, 1); }
FLORET_KERNEL Dual operator-(const Dual& a, const Dual& b) { return chain(a.value - b.value, a, 1, b, -1); }
FLORET_KERNEL Dual operator*(const Dual& a, const Dual& b) { return chain(a.value * b.value, a, b.value, b, a.value); }

FLORET_KERNEL Dual operator/(const Dual& a, const Dual& b) {
  const float ratio = a.value / b.value;
  return chain(ratio, a, 1 / b.value, b, -ratio / b.value);
}

FLORET_KERNEL Dual square(const Dual& a) { return a * a; }

FLORET_KERNEL Dual exp(const Dual& a) {
  const float power = expf(a.value);
  return chain(power, a, power);
}

FLORET_KERNEL Dual atan(const Dual& a) { return chain(atanf(a.value), a, 1 / (1 + a.value * a.value)); }

FLORET_KERNEL Dual abs(const Dual& a) { return chain(fabsf(a.value), a, (a.value > 0) - (a.value < 0)); }

FLORET_KERNEL Dual at_least(const Dual& a, float floor) { return a.value < floor ? Dual(floor) : a; }

FLORET_KERNEL Dual maximum(const Dual& a, const Dual& b) {
  if (a.value == b.value) return (a + b) / 2;
  return a.value < b.value ? b : a;
}

FLORET_KERNEL Dual minimum(const Dual& a, const Dual& b) {
  if (a.value == b.value) return (a + b) / 2;
  return a.value > b.value ? b : a;
}

}  // namespace floret::kernels::dual
