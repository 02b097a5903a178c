#pragma once

// Vectors of the width that the including source chose, and their way to and from memory.

#include <hwy/highway.h>

#include <cstring>
#include <numbers>
#include <type_traits>

#include "kernels/cpu/kernel_table.hpp"

#define FLORET_UNROLLED _Pragma("GCC unroll 36")

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
template <class T>
using Tag = hn::Rebind<T, FloatTag>;

inline constexpr int lanes = sizeof(Floats) / sizeof(float);
inline constexpr bool has_512_bits = sizeof(Floats) == 64;

HWY_INLINE Floats all(float value) { return hn::Set(FloatTag{}, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(FloatTag{}, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, FloatTag{}, to); }

/// The value of bits that hold 32-bit integers.
HWY_INLINE Floats from_integers(Floats bits) {
  return hn::ConvertTo(FloatTag{}, hn::BitCast(Tag<std::int32_t>{}, bits));
}

/// Bytes keep their levels: the caller applies their quantisation.
template <Storage type>
HWY_INLINE Floats load_stored(const std::byte* from) {
  if constexpr (type == Storage::fp32) {
    return load(reinterpret_cast<const float*>(from));
  } else if constexpr (type == Storage::bf16) {
    const auto halves = hn::LoadU(Tag<std::uint16_t>{}, reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(FloatTag{}, hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>{}, halves)));
  } else {
    const auto bytes = hn::LoadU(Tag<Byte>{}, reinterpret_cast<const Byte*>(from));
    return hn::ConvertTo(FloatTag{}, hn::PromoteTo(Tag<std::int32_t>{}, bytes));
  }
}

/// Rounds to the nearest, and saturates.
template <class Integer>
HWY_INLINE void store_rounded(Floats values, std::byte* to) {
#if HWY_ARCH_X86  // Highway's own rounding spends three more instructions on values beyond 32 bits
  hn::Vec<Tag<std::int32_t>> whole;
  if constexpr (lanes == 4)  // NOLINT(bugprone-branch-clone): the instructions differ
    asm("cvtps2dq %1, %0" : "=x"(whole.raw) : "x"(values.raw));
  else
    asm("vcvtps2dq %1, %0" : "=v"(whole.raw) : "v"(values.raw));
#else
  const auto whole = hn::NearestInt(values);
#endif
  hn::StoreU(hn::DemoteTo(Tag<Integer>{}, whole), Tag<Integer>{}, reinterpret_cast<Integer*>(to));
}

template <Storage type>
HWY_INLINE void store_stored(Floats values, std::byte* to) {
  if constexpr (type == Storage::fp32) {
    store(values, reinterpret_cast<float*>(to));
  } else if constexpr (type == Storage::bf16) {
#if HWY_TARGET == HWY_AVX3  // only processors with AVX-512 BF16 keep maps in bf16
    hn::Vec<Tag<std::uint16_t>> halves;
    asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(values.raw));
    hn::StoreU(halves, Tag<std::uint16_t>{}, reinterpret_cast<std::uint16_t*>(to));
#endif
  } else {
    store_rounded<Byte>(values, to);
  }
}

/// Reads and writes the values that a map's elements stand for.
template <Storage type>
class Codec {
 public:
  explicit Codec(Quantisation quantisation)
      : scale_(all(quantisation.scale)),
        shift_(all(-quantisation.scale * quantisation.zero)),
        inverse_(all(1 / quantisation.scale)),
        zero_(all(quantisation.zero)) {}

  HWY_INLINE Floats read(const std::byte* from) const {
    const Floats stored = load_stored<type>(from);
    return type == Storage::byte ? hn::MulAdd(stored, scale_, shift_) : stored;
  }

  HWY_INLINE void write(Floats values, std::byte* to) const {
    store_stored<type>(type == Storage::byte ? hn::MulAdd(values, inverse_, zero_) : values, to);
  }

 private:
  Floats scale_, shift_, inverse_, zero_;
};

/// Calls `work` with the type as a constant.
template <class Work>
HWY_INLINE void with_storage(Storage type, const Work& work) {
  if (type == Storage::fp32) work(std::integral_constant<Storage, Storage::fp32>{});
  if (type == Storage::byte) work(std::integral_constant<Storage, Storage::byte>{});
  if constexpr (has_512_bits) {
    if (type == Storage::bf16) work(std::integral_constant<Storage, Storage::bf16>{});
  }
}

/// 2 to the power of a fraction from 0 to 1, within 1e-4 if `is_rough` and within 2e-7 otherwise.
template <bool is_rough>
HWY_INLINE Floats power_of_fraction(Floats fraction) {
  Floats sum;
  if constexpr (is_rough) {
    sum = hn::MulAdd(fraction, all(0.077067F), all(0.227645F));
    sum = hn::MulAdd(fraction, sum, all(0.695117F));
  } else {
    sum = hn::MulAdd(fraction, all(1.867130e-3F), all(9.017030e-3F));
    sum = hn::MulAdd(fraction, sum, all(5.579991e-2F));
    sum = hn::MulAdd(fraction, sum, all(0.24016445F));
    sum = hn::MulAdd(fraction, sum, all(0.69315131F));
  }
  return hn::MulAdd(fraction, sum, all(1));
}

template <bool is_rough>
HWY_INLINE Floats power_of_two(Floats exponent) {
#if HWY_TARGET == HWY_AVX3  // which splits off a fraction, and scales by a power of two, in one instruction each
  Floats fraction;
  Floats power;
  asm("vreduceps $9, %1, %0" : "=v"(fraction.raw) : "v"(exponent.raw));
  asm("vscalefps %2, %1, %0" : "=v"(power.raw) : "v"(power_of_fraction<is_rough>(fraction).raw), "v"(exponent.raw));
  return power;
#else
  constexpr float largest_exponent = 120;
  constexpr float rounder = 0x1.8p23F;  // adding it leaves a whole number in the lowest bits
  constexpr int mantissa_bits = 23;
  const Tag<std::int32_t> integers;
  const Floats bounded = hn::Min(hn::Max(exponent, all(-largest_exponent)), all(largest_exponent));
  const Floats shifted = (bounded - all(0.5F)) + all(rounder);
  const Floats power = power_of_fraction<is_rough>(bounded - (shifted - all(rounder)));
  return hn::BitCast(FloatTag{},
                     hn::BitCast(integers, power) + hn::ShiftLeft<mantissa_bits>(hn::BitCast(integers, shifted)));
#endif
}

/// `is_rough` is for a result that is then rounded to 8 bits.
template <Activation activation, bool is_rough>
HWY_INLINE Floats activated(Floats z) {
  if constexpr (activation == Activation::silu) {
    const Floats divisor = power_of_two<is_rough>(z * all(-std::numbers::log2e_v<float>)) + all(1);
    constexpr bool estimates_well = HWY_ARCH_X86;  // to 12 bits or more; Arm's estimate has 8
    return is_rough && estimates_well ? z * hn::ApproximateReciprocal(divisor) : z / divisor;
  } else if constexpr (activation == Activation::relu) {
    return hn::Max(z, all(0));
  } else {
    return z;
  }
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
