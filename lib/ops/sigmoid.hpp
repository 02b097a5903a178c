#pragma once

#include <numbers>

#include "ops/bf16.hpp"

namespace floret::ops {

/// Within 3e-7, in a form that vectorises: exp(-z) = 2^n exp(r), with a Taylor series for |r| ≤ ln(2) / 2.
inline float sigmoid(float z) {
  const float x = bounded(-z, -80.F, 80.F);
  constexpr float rounder = 0x1.8p23F;
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float r = x - (shifted - rounder) * std::numbers::ln2_v<float>;
  const float series = 1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  return 1 / (1 + series * same_bits<float>((same_bits<std::uint32_t>(shifted) + 127U) << 23U));
}

}  // namespace floret::ops
