#pragma once

#include <cstdint>
#include <cstring>

#include "core/simd.hpp"

namespace floret {

template <class To, class From>
FLORET_KERNEL To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// The storage of at::BFloat16, for kernels that nvcc compiles without LibTorch. An enum vectorises; a struct may not.
enum class Bf16 : std::uint16_t {};

FLORET_KERNEL float widened(float value) { return value; }
FLORET_KERNEL float widened(Bf16 value) { return same_bits<float>(static_cast<std::uint32_t>(value) << 16U); }

FLORET_KERNEL void put(float& place, float value) { place = value; }

/// Rounds to nearest, ties to even.
FLORET_KERNEL void put(Bf16& place, float value) {
  const auto bits = same_bits<std::uint32_t>(value);
  place = static_cast<Bf16>((value == value ? bits + 0x7fffU + (bits >> 16U & 1U) : 0x7fc00000U) >> 16U);
}

}  // namespace floret
