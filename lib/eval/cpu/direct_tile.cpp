#include "eval/cpu/direct_tile.hpp"

#include <immintrin.h>

#include <numbers>

#define FLORET_AVX512 [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx512bf16,fma")]]

namespace floret::eval::cpu {
namespace {

// Where an intrinsic has a zero-masked form it is used, since GCC warns about the undefined source of the plain one.
constexpr __mmask16 all_lanes = 0xffff;

/// z / (1 + 2^t), with t = −z log₂e and a cubic for 2 to the power of t's fraction.
FLORET_AVX512 inline __m512 fast_silu(__m512 z) {
  const __m512 t = z * -std::numbers::log2e_v<float>;
  const __m512 f = _mm512_maskz_reduce_ps(all_lanes, t, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  const __m512 power = _mm512_maskz_scalef_ps(all_lanes, 1.F + f * (0.695117F + f * (0.227645F + f * 0.077067F)), t);
  return z * _mm512_maskz_rcp14_ps(all_lanes, power + 1.F);
}

/// Sixteen channels of a map, from pixel to pixel.
struct ChannelVector {
  ChannelVector(const MapView& map, std::int64_t pixel, int channel)
      : type(map.type),
        step(map.pitch * map.element_bytes()),
        data(map.data + pixel * step + channel * map.element_bytes()),
        scale(map.quantisation.scale),
        zero(map.quantisation.zero),
        mask((1U << std::min(map.channels - channel, 16)) - 1) {}

  FLORET_AVX512 __m512 load(int pixel) const {
    const std::byte* from = data + pixel * step;
    if (type == at::kFloat) return _mm512_maskz_loadu_ps(mask, from);
    if (type == at::kByte)
      return (_mm512_maskz_cvtepi32_ps(mask, _mm512_maskz_cvtepu8_epi32(mask, _mm_maskz_loadu_epi8(mask, from))) -
              zero) *
             scale;
    return _mm512_castsi512_ps(
        _mm512_maskz_slli_epi32(mask, _mm512_maskz_cvtepu16_epi32(mask, _mm256_maskz_loadu_epi16(mask, from)), 16));
  }

  template <int count>
  FLORET_AVX512 void store(const __m512 (&values)[count], int pixels) const {
    const float inverse = 1 / scale;
    if (type == at::kByte) {
#pragma GCC unroll 10
      for (int p = 0; p < count; ++p) {
        const __m512 level = _mm512_maskz_max_ps(all_lanes, values[p] * inverse + zero, _mm512_setzero_ps());
        _mm_mask_storeu_epi8(data + p * step, p < pixels ? mask : 0,
                             _mm512_maskz_cvtusepi32_epi8(all_lanes, _mm512_maskz_cvtps_epi32(all_lanes, level)));
      }
    } else if (type == at::kFloat) {
      for (int p = 0; p < pixels; ++p) _mm512_mask_storeu_ps(data + p * step, mask, values[p]);
    } else {
#pragma GCC unroll 10
      for (int p = 0; p < count; ++p)
        _mm256_mask_storeu_epi16(data + p * step, p < pixels ? mask : 0, (__m256i)_mm512_cvtneps_pbh(values[p]));
    }
  }

  at::ScalarType type;
  std::int64_t step;
  std::byte* data;
  float scale, zero;
  __mmask16 mask;
};

/// Twenty sums fill the pipelines, and leave registers for the weights.
template <bool is_int8, int vectors, int count = vectors == 4 ? 5 : widest_tile>
[[gnu::noinline]] FLORET_AVX512 void multiply_tile(const ConvRows& job, const std::byte* input,
                                                   __m512 (&results)[vectors][count]) {
  __m512 sums[vectors][count];
#pragma GCC unroll 20
  for (int i = 0; i < vectors * count; ++i) sums[i / count][i % count] = _mm512_setzero_ps();
  const int* weights = job.weights;
  const std::int64_t step = job.pixel_step;
  for (int row = 0; row < job.kernel_rows; ++row) {
    const std::byte* end = input + 4 * job.words;
    for (const std::byte* word = input; word < end; word += 4) {
#pragma GCC unroll 10
      for (int p = 0; p < count; ++p) {
        int taps = 0;
        std::memcpy(&taps, word + p * step, 4);
        const __m512i x = _mm512_set1_epi32(taps);
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
          const __m512i w = _mm512_load_si512(weights + 16 * v);
          // As assembly, because GCC copies each sum to another register round the intrinsics.
          if constexpr (is_int8)  // NOLINT(bugprone-branch-clone): the instructions differ
            asm("vpdpbusd %2, %1, %0" : "+v"(sums[v][p]) : "v"(x), "v"(w));
          else
            asm("vdpbf16ps %2, %1, %0" : "+v"(sums[v][p]) : "v"(x), "v"(w));
        }
      }
      weights += 16 * vectors;
    }
    input += job.row_bytes;
  }
#pragma GCC unroll 20
  for (int i = 0; i < vectors * count; ++i) results[i / count][i % count] = sums[i / count][i % count];
}

template <bool is_int8, int vectors>
FLORET_AVX512 void convolve_block(const ConvRows& job) {
  constexpr int count = vectors == 4 ? 5 : widest_tile;
  const MapView output = *job.output;
  const int pixels = std::min(count, output.width);
  for (int y = job.top; y < job.bottom; ++y) {
    for (int next = 0; next < output.width; next += count) {
      const int x = std::min(next, output.width - pixels);  // the last tile overlaps the one before
      __m512 sums[vectors][count];
      multiply_tile<is_int8, vectors>(job, job.input + (y - job.top) * job.row_step + x * job.pixel_step, sums);
      for (int v = 0; v < vectors; ++v) {
        const __m512 steps = _mm512_load_ps(job.steps + 16 * v);
        const __m512 bias = _mm512_load_ps(job.bias + 16 * v);
        const int pixel = y * output.width + x;
        const int channel = job.first_channel + 16 * v;
        __m512 values[count];
#pragma GCC unroll 10
        for (int p = 0; p < count; ++p) {
          const __m512 z = is_int8 ? _mm512_maskz_cvtepi32_ps(all_lanes, _mm512_castps_si512(sums[v][p])) * steps + bias
                                   : sums[v][p] + bias;
          values[p] = job.activation == Activation::silu ? fast_silu(z) : z;
        }
        if (job.activation == Activation::relu)
          for (__m512& value : values) value = _mm512_maskz_max_ps(all_lanes, _mm512_setzero_ps(), value);
        if (job.residual) {
          const ChannelVector residual(*job.residual, pixel, channel);
#pragma GCC unroll 10
          for (int p = 0; p < count; ++p) values[p] += residual.load(std::min(p, pixels - 1));
        }
        ChannelVector(output, pixel, channel).store(values, pixels);
      }
    }
  }
}

FLORET_AVX512 void copy_runs(const std::byte* from, std::int64_t pitch, std::byte* to, std::int64_t bytes, int count) {
  const __mmask64 tail = (std::uint64_t{1} << (bytes & 63)) - 1;
  for (int pixel = 0; pixel < count; ++pixel) {
    std::int64_t done = 0;
    for (; done + 64 <= bytes; done += 64) _mm512_storeu_si512(to + done, _mm512_loadu_si512(from + done));
    if (tail) _mm512_mask_storeu_epi8(to + done, tail, _mm512_maskz_loadu_epi8(tail, from + done));
    from += pitch;
    to += bytes;
  }
}

}  // namespace

void convolve_rows(const ConvRows& rows, bool is_int8, int vectors) {
  constexpr std::array for_int8{convolve_block<true, 1>, convolve_block<true, 2>, convolve_block<true, 4>};
  constexpr std::array for_bf16{convolve_block<false, 1>, convolve_block<false, 2>, convolve_block<false, 4>};
  (is_int8 ? for_int8 : for_bf16)[vectors / 2](rows);
}

void copy_pixels(const std::byte* from, std::int64_t pitch, std::byte* to, std::int64_t bytes, int count) {
  if (pitch == bytes)
    std::memcpy(to, from, bytes * count);
  else
    copy_runs(from, pitch, to, bytes, count);
}

}  // namespace floret::eval::cpu
