#pragma once

#include "core/instruction_set.hpp"

// Code that is compiled for the CPU and, by nvcc, for the GPU.
#ifdef __CUDACC__
#define FLORET_KERNEL __device__ __forceinline__
#define FLORET_SIMD(...)
#define FLORET_INDEPENDENT
#define FLORET_OVERLAP_LOADS _Pragma("unroll 4")
#else
#define FLORET_KERNEL inline
#define FLORET_PRAGMA(...) _Pragma(#__VA_ARGS__)
/// Before a loop over channels, which are often only 16.
#define FLORET_SIMD(...) FLORET_PRAGMA(omp simd simdlen(16) __VA_ARGS__)
/// Before a loop of fixed length whose turns do not depend on each other.
#define FLORET_INDEPENDENT FLORET_PRAGMA(omp simd)
/// Before a loop in which a GPU thread should ask for several turns' data at once.
#define FLORET_OVERLAP_LOADS
#endif

namespace floret::inline core {

#if defined(__x86_64__) && !defined(__CUDACC__)
namespace simd {

template <class Work>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma"), gnu::flatten]] void with_avx512(const Work& work) {
  work();
}

template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Work& work) {
  work();
}

}  // namespace simd

/// Runs `work`, whose loops the compiler vectorises for the widest registers that `instruction_set` allows.
template <class Work>
void vectorised(const Work& work) {
  const InstructionSet set = instruction_set();
  if (set >= InstructionSet::avx512) return simd::with_avx512(work);
  if (set >= InstructionSet::avx2) return simd::with_avx2(work);
  work();
}
#else
template <class Work>
void vectorised(const Work& work) {
  work();
}
#endif

// Unlike std::min and fminf, these are one instruction on the CPU and also compile for the GPU.
template <class T>
FLORET_KERNEL T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
FLORET_KERNEL T greater(T a, T b) {
  return a > b ? a : b;
}

/// NaN becomes `low`.
template <class T>
FLORET_KERNEL T bounded(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

}  // namespace floret::inline core
