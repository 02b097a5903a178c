#pragma once

#include <cfloat>

#include "kernels/candidates.hpp"

namespace floret::kernels {

/// Greedy non-maximum suppression of ranked candidates. A block is an image. It takes them a tile at a time: all pairs
/// are compared at once, and only the walk through the resulting bits is serial.
struct Suppress {
  static constexpr int threads = 512;
  static constexpr int tile = 128;
  static constexpr int word_bits = 32;
  static constexpr int words = tile / word_bits;
  static constexpr int shares = threads / tile;  ///< Of the comparisons with the boxes kept so far

  struct Shared {
    bool is_out[shares][tile];
    std::uint32_t beaten_by[tile][words];  ///< A bit for each better candidate of the tile that would suppress it
    int places[tile];                      ///< Among the kept boxes, or -1
    int kept_count;
  };

  const Detection* ranked;
  int most_ranked;
  const DetectionLimits* limits;
  ImageCounts* counts;
  Detection* kept;  ///< [most_ranked, batch], so that the first boxes of all images lie together
  int batch;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& shared) const {
    const int image = block.index;
    const int count = lesser(counts[image].candidates, most_ranked);
    int kept_count = 0;
    for (int first = 0; first < count && kept_count < limits->max_detections; first += tile) {
      const Detection* candidates = ranked + std::int64_t{image} * most_ranked + first;
      const int size = lesser(count - first, int{tile});
      block.for_each(size * shares, [&](int i) {
        shared.is_out[i / size][i % size] = is_out(candidates[i % size], image, i / size, kept_count);
      });
      block.for_each(size * words,
                     [&](int i) { shared.beaten_by[i % size][i / size] = rivals_of(candidates, i % size, i / size); });
      block.for_each(1, [&](int /*thread*/) { choose(shared, size, kept_count); });
      block.for_each(size, [&](int i) {
        if (shared.places[i] >= 0) kept[std::int64_t{shared.places[i]} * batch + image] = candidates[i];
      });
      kept_count = shared.kept_count;
    }
    block.for_each(1, [&](int /*thread*/) { counts[image].detections = kept_count; });
  }

  FLORET_KERNEL bool suppresses(const Detection& better, const Detection& other) const {
    if (better.class_id != other.class_id && !limits->agnostic) return false;
    const Box& a = better.box;
    const Box& b = other.box;
    const bool meet = a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2;  // spares most pairs the doubles
    return meet && iou(a, b) > limits->iou;
  }

  /// Whether its box is not finite, or one share of the kept boxes suppresses it.
  FLORET_KERNEL bool is_out(const Detection candidate, int image, int share, int kept_count) const {
    if (!(fabsf(candidate.box.area()) <= FLT_MAX)) return true;
    for (int i = share; i < kept_count; i += shares)
      if (suppresses(kept[std::int64_t{i} * batch + image], candidate)) return true;
    return false;
  }

  FLORET_KERNEL std::uint32_t rivals_of(const Detection* candidates, int own, int word) const {
    const Detection candidate = candidates[own];
    std::uint32_t bits = 0;
    for (int bit = 0; bit < word_bits && word * word_bits + bit < own; ++bit)
      if (suppresses(candidates[word * word_bits + bit], candidate)) bits |= 1U << bit;
    return bits;
  }

  FLORET_KERNEL void choose(Shared& shared, int size, int kept_count) const {
    const int most = limits->max_detections;
    std::uint32_t chosen[words]{};
    for (int i = 0; i < size; ++i) {
      bool is_kept = kept_count < most;
      for (const auto& share : shared.is_out) is_kept &= !share[i];
      for (int word = 0; word < words; ++word) is_kept &= (shared.beaten_by[i][word] & chosen[word]) == 0;
      for (int word = 0; word < words; ++word)  // not indexed by i, so that the words stay in registers
        if (is_kept && word == i / word_bits) chosen[word] |= 1U << i % word_bits;
      shared.places[i] = is_kept ? kept_count : -1;
      kept_count += is_kept;
    }
    shared.kept_count = kept_count;
  }
};

}  // namespace floret::kernels
