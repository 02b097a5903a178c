#pragma once

// The matrix product under every convolution: a tile of sums stays in registers while the runs stream past.

#include "kernels/cpu/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace floret::kernels::cpu::HWY_NAMESPACE {

/// The sums of a tile leave registers for a word's weights and inputs. AVX-512 and NEON have 32, the others 16.
inline constexpr int sums_in_registers = has_512_bits || HWY_ARCH_ARM ? 20 : 10;
/// NEON holds four words of each row in a register, so its tile has fewer rows and more vectors.
inline constexpr int block_vectors = HWY_ARCH_ARM ? 4 : 2;
/// Weights are asked for this far ahead, since a small map uses each of them only a few times.
inline constexpr int prefetch_bytes = 2048;

template <class Dot, int rows, int vectors>
class RegisterTile {
 public:
  HWY_INLINE RegisterTile(const Product& product, int first_row, int repeat, const std::byte* weights)
      : weights_(reinterpret_cast<const float*>(weights)) {
    FLORET_UNROLLED
    for (int i = 0; i < rows * vectors; ++i) sums_[i / vectors][i % vectors] = all(0);
    const std::int64_t start = repeat * product.repeat_bytes;
    for (int run = 0; run < product.run_count; ++run)
      add_run(product.runs + run * product.rows + first_row, start, start + product.run_bytes[run]);

    const std::int64_t row_pitch = product.repeats * vectors * lanes;
    float* to = product.sums + first_row * row_pitch + repeat * vectors * lanes;
    FLORET_UNROLLED
    for (int i = 0; i < rows * vectors; ++i)
      store(sums_[i / vectors][i % vectors], to + i / vectors * row_pitch + i % vectors * lanes);
  }

 private:
  HWY_INLINE void add_run(const std::byte* const* starts, std::int64_t place, std::int64_t end) {
    const std::byte* inputs[rows];
    FLORET_UNROLLED
    for (int row = 0; row < rows; ++row) inputs[row] = starts[row];
#if HWY_ARCH_ARM
    for (; place + lanes * word_bytes <= end; place += lanes * word_bytes) {
      Floats words[rows];
      FLORET_UNROLLED
      for (int row = 0; row < rows; ++row) words[row] = load_stored<Storage::fp32>(inputs[row] + place);
      add_lane<0>(words);
      add_lane<1>(words);
      add_lane<2>(words);
      add_lane<3>(words);
    }
#endif
    for (; place < end; place += word_bytes) {
      Floats weights[vectors];
      take_weights(weights);
      FLORET_UNROLLED
      for (int row = 0; row < rows; ++row) {
        float word = 0;
        std::memcpy(&word, inputs[row] + place, word_bytes);
        const Floats copies = all(word);
        FLORET_UNROLLED
        for (int v = 0; v < vectors; ++v) Dot::add(sums_[row][v], copies, weights[v]);
      }
    }
  }

  template <int lane>
  HWY_INLINE void add_lane(const Floats (&words)[rows]) {
    Floats weights[vectors];
    take_weights(weights);
    FLORET_UNROLLED
    for (int i = 0; i < rows * vectors; ++i)
      Dot::template add_lane<lane>(sums_[i % rows][i / rows], words[i % rows], weights[i / rows]);
  }

  HWY_INLINE void take_weights(Floats (&weights)[vectors]) {
    FLORET_UNROLLED
    for (int v = 0; v < vectors; ++v) {
      weights[v] = hn::Load(FloatTag{}, weights_ + v * lanes);
      if (has_512_bits || (v == 0 && !HWY_ARCH_ARM))
        __builtin_prefetch(weights_ + v * lanes + prefetch_bytes / word_bytes);
    }
    weights_ += vectors * lanes;
  }

  Floats sums_[rows][vectors];
  const float* weights_;
};

template <class Dot, int vectors>
HWY_NOINLINE void multiply_block(const Product& given) {
  constexpr int rows = sums_in_registers / vectors >= 2 * row_multiple ? 2 * row_multiple : row_multiple;
  const Product product = given;  // a copy, which the stores of sums cannot be taken to change
  std::int64_t row_bytes = 0;
  for (int run = 0; run < product.run_count; ++run) row_bytes += product.run_bytes[run];
  for (int repeat = 0; repeat < product.repeats; ++repeat) {
    const std::byte* weights = product.weights + repeat * row_bytes * vectors * lanes;
    int row = 0;
    for (; row + rows <= product.rows; row += rows) RegisterTile<Dot, rows, vectors>(product, row, repeat, weights);
    if constexpr (rows > row_multiple) {
      if (row < product.rows) RegisterTile<Dot, row_multiple, vectors>(product, row, repeat, weights);
    }
  }
}

template <class Dot, int vectors = block_vectors>
void multiply(const Product& product) {
  if constexpr (vectors > 1) {
    if (product.channels < vectors * lanes) return multiply<Dot, vectors - 1>(product);
  }
  multiply_block<Dot, vectors>(product);
}

}  // namespace floret::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
