#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "core/simd.hpp"

namespace floret::kernels {

template <class To, class From>
FLORET_KERNEL To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// The storage of at::BFloat16, for kernels that nvcc compiles without LibTorch. An enum vectorises; a struct may not.
enum class Bf16 : std::uint16_t {};

FLORET_KERNEL float widened(float value) { return value; }
FLORET_KERNEL float widened(Bf16 value) { return same_bits<float>(static_cast<std::uint32_t>(value) << 16U); }

FLORET_KERNEL void put(float& place, float value) { place = value; }

/// Rounds to nearest, ties to even.
FLORET_KERNEL void put(Bf16& place, float value) {
#ifdef __CUDA_ARCH__
  place = same_bits<Bf16>(__float2bfloat16_rn(value));
#else
  const auto bits = same_bits<std::uint32_t>(value);
  place = static_cast<Bf16>((value == value ? bits + 0x7fffU + (bits >> 16U & 1U) : 0x7fc00000U) >> 16U);
#endif
}

/// Likewise for at::Half.
enum class Fp16 : std::uint16_t {};

#ifdef __CUDACC__
using NativeFp16 = __half;
#elif defined(__aarch64__)
using NativeFp16 = __fp16;
#else
using NativeFp16 = _Float16;
#endif

FLORET_KERNEL float widened(Fp16 value) { return same_bits<NativeFp16>(value); }
FLORET_KERNEL void put(Fp16& place, float value) { place = same_bits<Fp16>(static_cast<NativeFp16>(value)); }

}  // namespace floret::kernels
