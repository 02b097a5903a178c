#pragma once

// From a head's maps to each image's candidates, best first, on a GPU. No count comes back to the host on the way, so
// all of it can be one graph.

#include "core/box.hpp"
#include "kernels/assign.hpp"
#include "kernels/block.hpp"
#include "kernels/visits.hpp"

namespace floret::kernels {

/// What may change from one replay to the next.
struct DetectionLimits {
  double iou;
  float confidence;
  int max_detections;
  bool agnostic;
};

struct ImageCounts {
  int candidates, detections;
  int passing_cells[CellGrid::max_levels];  ///< On the levels whose cells are listed
};

inline constexpr int most_anchors = 3;

/// One level of a head's output. Predictions are numbered by level, then anchor, then cell.
template <class T>
struct LevelLogits {
  CellGrid::Level cells;
  int classes;
  int anchors;  ///< 1 for YOLOv8; YOLOv5 has rows of four box logits, the objectness and the classes for each anchor
  Map<T> scores;
  // YOLOv8's box logits have a pixel for each cell or, where boxes are computed on demand, for each listed cell.
  Map<T> boxes;
  int bins;
  const int* slot_of_cell;  ///< Null if every cell has its box
  int slots;
  float anchor_sizes[most_anchors][2];  ///< YOLOv5's, in cells

  FLORET_KERNEL int area() const { return cells.width * cells.height; }
  FLORET_KERNEL int first_prediction() const { return cells.first * anchors; }

  FLORET_KERNEL const T* row(int image, int anchor, int cell) const {
    return scores.data + (std::int64_t{image} * area() + cell) * scores.pitch + anchor * (5 + classes);
  }

  FLORET_KERNEL static float probability(T logit) { return 1 / (1 + expf(-widened(logit))); }

  FLORET_KERNEL float score(const T* logits, int class_id) const {
    if (anchors == 1) return probability(logits[class_id]);
    return probability(logits[5 + class_id]) * probability(logits[4]);
  }

  /// Of the level's own `prediction`. It is not finite for a cell that found no slot.
  FLORET_KERNEL Box box(int image, int prediction) const {
    const int anchor = prediction / area();
    const int cell = prediction % area();
    const int cell_row = cell / cells.width;
    const float x = (cell % cells.width + 0.5F) * cells.stride;
    const float y = (cell_row + 0.5F) * cells.stride;
    if (anchors > 1) return anchored_box(row(image, anchor, cell), anchor, x, y);

    std::int64_t pixel = std::int64_t{image} * area() + cell;
    if (slot_of_cell) {
      if (slot_of_cell[pixel] >= slots) return {NAN, NAN, NAN, NAN};
      pixel = std::int64_t{image} * slots + slot_of_cell[pixel];
    }
    const Corners corners = box_from_logits(boxes.data + pixel * boxes.pitch, bins, x, y, cells.stride);
    return {corners.x1, corners.y1, corners.x2, corners.y2};
  }

  FLORET_KERNEL Box anchored_box(const T* logits, int anchor, float x, float y) const {
    const float centre_x = x + (2 * probability(logits[0]) - 1) * cells.stride;
    const float centre_y = y + (2 * probability(logits[1]) - 1) * cells.stride;
    const auto half_side = [&](int axis) {
      const float root = probability(logits[2 + axis]);
      return 2 * root * root * anchor_sizes[anchor][axis] * cells.stride;
    };
    return {centre_x - half_side(0), centre_y - half_side(1), centre_x + half_side(0), centre_y + half_side(1)};
  }
};

/// Each image's candidates, as keys of their score and of prediction × classes + class.
struct CandidateKeys {
  RankKey* keys;
  int capacity;  ///< Room for all that can pass
  ImageCounts* counts;

  FLORET_KERNEL RankKey* of(int image) const { return keys + std::int64_t{image} * capacity; }

  /// In no order, which sorting then mends.
  FLORET_KERNEL void add(int image, RankKey key) const {
#ifdef __CUDA_ARCH__
    of(image)[atomicAdd(&counts[image].candidates, 1)] = key;
#else
    of(image)[counts[image].candidates++] = key;
#endif
  }
};

/// An item is a prediction of one level. It adds its best class, or with `every_class` each class, if that passes.
template <class T>
struct ScorePredictions {
  LevelLogits<T> level;
  const DetectionLimits* limits;
  bool every_class;
  CandidateKeys candidates;
  bool* passes;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const int image = item / (level.area() * level.anchors);
    const int prediction = item % (level.area() * level.anchors);
    const T* logits = level.row(image, prediction / level.area(), prediction % level.area());
    const int first_index = (level.first_prediction() + prediction) * level.classes;
    const float confidence = limits->confidence;
    RankKey best = 0;
    for (int class_id = 0; class_id < level.classes; ++class_id) {
      const float score = level.score(logits, class_id);
      if (!(score > confidence)) continue;
      const RankKey key = rank_key(score, first_index + class_id);
      if (every_class) candidates.add(image, key);
      best = greater(best, key);
    }
    if (best != 0 && !every_class) candidates.add(image, best);
    passes[item] = best != 0;
  }
};

/// A block is an image. It gives the passing cells of one level slots, in order; slots left over get cell 0.
struct ListCells {
  static constexpr int threads = 1024;
  struct Shared {};

  const bool* passes;
  int level, area, slots;
  int *cell_of_slot, *slot_of_cell;
  ImageCounts* counts;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& /*shared*/) const {
    const std::int64_t first_cell = std::int64_t{block.index} * area;
    int* listed = cell_of_slot + std::int64_t{block.index} * slots;
    const auto is_passing = [&](int cell) { return passes[first_cell + cell]; };
    const int count = block.select(area, is_passing, [&](int cell, int slot) {
      slot_of_cell[first_cell + cell] = slot;
      if (slot < slots) listed[slot] = cell;
    });
    block.for_each(slots, [&](int slot) {
      if (slot >= count) listed[slot] = 0;
      if (slot == 0) counts[block.index].passing_cells[level] = count;
    });
  }
};

/// Square patches of a map round its listed cells. They form a batch of small maps, with an image for each slot.
struct Patches {
  const int* cell_of_slot;
  int slots, radius;
  MapShape map;

  /// The map's pixel that a patch shows at `at`, or -1 beyond the map.
  FLORET_KERNEL std::int64_t source_pixel(Element at) const {
    const int side = 2 * radius + 1;
    const int cell = cell_of_slot[at.image];
    const int row = cell / map.width + at.row - at.image * side - radius;
    const int column = cell % map.width + at.column - at.image * side - radius;
    if (row < 0 || row >= map.height || column < 0 || column >= map.width) return -1;
    return (std::int64_t{at.image / slots} * map.height + row) * map.width + column;
  }
};

template <class T>
struct GatherPatches {
  static constexpr int terms = 0;
  Patches patches;
  Map<T> from, to;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    const std::int64_t pixel = patches.source_pixel(at);
    to.set(at, pixel < 0 ? ValueAt<At>{} : from.at_pixel(pixel, at));
  }
};

/// Puts the zeros with which the next convolution would pad the whole map.
template <class T>
struct ClearBeyondMap {
  static constexpr int terms = 0;
  Patches patches;
  Map<T> values;

  template <class At>
  FLORET_KERNEL void operator()(At at, ValueAt<At>* /*sums*/) const {
    if (patches.source_pixel(at) < 0) values.set(at, ValueAt<At>{});
  }
};

/// Sorts each stretch of `most_sorted_keys` candidates. An image has `blocks_per_image`, which share its stretches.
struct SortCandidates {
  static constexpr int threads = 128;
  static constexpr int blocks_per_image = 16;
  struct Shared {};

  CandidateKeys candidates;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& /*shared*/) const {
    constexpr int stretch = most_sorted_keys;
    const int image = block.index / blocks_per_image;
    const int count = candidates.counts[image].candidates;
    for (int first = block.index % blocks_per_image * stretch; first < count; first += blocks_per_image * stretch)
      block.sort_descending(candidates.of(image) + first, lesser(count - first, stretch));
  }
};

/// An item is a place for a candidate. It finds its rank among all the sorted stretches, and decodes its box to there.
template <class T>
struct RankCandidates {
  LevelLogits<T> levels[CellGrid::max_levels];
  int level_count;
  CandidateKeys candidates;
  Detection* ranked;
  int most_ranked;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    constexpr int stretch = most_sorted_keys;
    const int image = item / candidates.capacity;
    const int count = candidates.counts[image].candidates;
    if (item % candidates.capacity >= count) return;
    const RankKey key = candidates.keys[item];
    int rank = 0;
    for (int first = 0; first < count && rank < most_ranked; first += stretch)
      rank += count_above(key, candidates.of(image) + first, lesser(count - first, stretch));
    if (rank >= most_ranked) return;

    const int prediction = index_in(key) / levels[0].classes;
    int level = level_count - 1;
    while (prediction < levels[level].first_prediction()) --level;
    const Box box = levels[level].box(image, prediction - levels[level].first_prediction());
    ranked[std::int64_t{image} * most_ranked + rank] = {box, score_in(key), index_in(key) % levels[0].classes};
  }

  FLORET_KERNEL static int count_above(RankKey key, const RankKey* sorted, int count) {
    int low = 0;
    int high = count;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (sorted[middle] > key)
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }
};

}  // namespace floret::kernels
