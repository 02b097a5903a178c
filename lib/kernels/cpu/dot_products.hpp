#pragma once

// Each of these adds, in every lane, the dot product of a word of inputs and a word of weights to a sum. They are
// assembly because Debian 12's Highway lacks most of them, and because GCC copies each sum round the intrinsics.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

struct DotFp32 {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) { sum = hn::MulAdd(inputs, weights, sum); }
#if HWY_ARCH_ARM
  /// Takes the word in one lane of `inputs`.
  template <int lane>
  static HWY_INLINE void add_lane(Floats& sum, Floats inputs, Floats weights) {
    asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum.raw) : "w"(weights.raw), "w"(inputs.raw), "n"(lane));
  }
#endif
};

#if HWY_ARCH_ARM

struct DotInt8 {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) { add_lane<0>(sum, inputs, weights); }
  template <int lane>
  static HWY_INLINE void add_lane(Floats& sum, Floats inputs, Floats weights) {
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.4b[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "w"(inputs.raw), "n"(lane));
  }
};

#elif HWY_TARGET != HWY_SSSE3

// Without AVX-512, the assembler must be told to use the older encoding.
#if HWY_TARGET == HWY_AVX3
#define FLORET_VNNI(instruction) instruction " %2, %1, %0"
#else
#define FLORET_VNNI(instruction) "%{vex%} " instruction " %2, %1, %0"
#endif

struct DotBf16 {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
  }
};

struct DotInt8 {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) {
    asm(FLORET_VNNI("vpdpbusd") : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
  }
};

struct DotInt16 {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) {
    asm(FLORET_VNNI("vpdpwssd") : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
  }
};

struct DotInt16WithoutVnni {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) {
    Floats products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(inputs.raw), "v"(weights.raw));
  }
};

/// Pairs of products are summed in 16 bits, so the weights must keep to 7.
struct DotInt8WithoutVnni {
  static HWY_INLINE void add(Floats& sum, Floats inputs, Floats weights) {
    const auto ones = hn::Set(hn::ScalableTag<std::int16_t>{}, 1);
    Floats products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(inputs.raw), "v"(weights.raw), "v"(ones.raw));
  }
};

#endif

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
