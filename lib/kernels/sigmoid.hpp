#pragma once

#include <cmath>

#include "kernels/bf16.hpp"

namespace floret::kernels {

/// In a form that vectorises: exp(-z) = 2^n exp(r), with a polynomial for |r| ≤ ln(2) / 2. It is within 3e-7, or within
/// 1e-4 for a result that is to be stored as a 16-bit `T`.
template <class T = float>
FLORET_KERNEL float sigmoid(float z) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, 1 + __expf(-z));
#else
  const float x = bounded(-z, -80.F, 80.F);
  constexpr float rounder = 0x1.8p23F;
  const float shifted = x * float{M_LOG2E} + rounder;
  const float r = x - (shifted - rounder) * float{M_LN2};
  const float series =
      sizeof(T) == 2 ? 0.999928F + r * (1.000164F + r * (0.504963F + r * 0.165668F))
                     : 1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  return 1 / (1 + series * same_bits<float>((same_bits<std::uint32_t>(shifted) + 127U) << 23U));
#endif
}

}  // namespace floret::kernels
