#pragma once

// Task-aligned assignment (Feng et al., 2021) in three launches. They visit only the cells inside each label, and
// decode a predicted box only there.

#include <cmath>
#include <cstdint>

#include "kernels/box_logits.hpp"
#include "kernels/floors.hpp"
#include "kernels/rank_key.hpp"

namespace floret::kernels {

inline constexpr int claims_per_label = 10;

/// The cells of a head, listed fine to coarse and row by row.
struct CellGrid {
  static constexpr int max_levels = 6;
  struct Level {
    int first, width, height, stride;
  };

  Level levels[max_levels];
  int level_count = 0, cell_count = 0;
};

/// One row of the label tensor. Rows that only pad have a class below zero.
struct AssignLabel {
  Corners box;
  Corners reach;  ///< A cell is a candidate if its point is inside this
  float class_id;

  FLORET_KERNEL bool reaches(float x, float y) const {
    return class_id >= 0 &&
           lesser(lesser(x - reach.x1, reach.x2 - x), lesser(y - reach.y1, reach.y2 - y)) > float{assigner_eps};
  }
};

/// One minus the CIoU loss, floored at 0.
FLORET_KERNEL float overlap(const Corners& a, const Corners& b) {
  constexpr float eps = iou_eps;
  const float wa = a.x2 - a.x1;
  const float ha = a.y2 - a.y1 + eps;
  const float wb = b.x2 - b.x1;
  const float hb = b.y2 - b.y1 + eps;
  const float common =
      greater(lesser(a.x2, b.x2) - greater(a.x1, b.x1), 0.F) * greater(lesser(a.y2, b.y2) - greater(a.y1, b.y1), 0.F);
  const float iou = common / (wa * ha + wb * hb - common + eps);
  const float cw = greater(a.x2, b.x2) - lesser(a.x1, b.x1);
  const float ch = greater(a.y2, b.y2) - lesser(a.y1, b.y1);
  const float dx = (b.x1 + b.x2 - a.x1 - a.x2) / 2;
  const float dy = (b.y1 + b.y2 - a.y1 - a.y2) / 2;
  const float angle = atanf(wb / hb) - atanf(wa / ha);
  const float v = 0.405284735F * angle * angle;  // 4 / π²
  return greater(iou - (dx * dx + dy * dy) / (cw * cw + ch * ch + eps) - v * v / (v - iou + (1 + eps)), 0.F);
}

template <class T>
struct Predictions {
  const T *box_logits, *class_logits;  ///< [batch, cells, 4 × bins] and [batch, cells, classes]
  int cells, bins, classes;

  FLORET_KERNEL Corners box(std::int64_t image, int cell, float x, float y, int stride) const {
    return box_from_logits(box_logits + (image * cells + cell) * 4 * bins, bins, x, y, stride);
  }

  FLORET_KERNEL float alignment(std::int64_t image, int cell, const AssignLabel& label, float fit) const {
    const float logit = widened(class_logits[(image * cells + cell) * classes + static_cast<int>(label.class_id)]);
    const float cube = fit * fit * fit;
    return cube * cube / sqrtf(1 + expf(-logit));
  }
};

/// The cells of highest alignment so far, best first.
struct Ranking {
  RankKey keys[claims_per_label];

  FLORET_KERNEL void offer(float alignment, int cell) {
    if (!(alignment > 0)) return;
    RankKey passing = rank_key(alignment, cell);
    for (RankKey& key : keys) {
      const RankKey better = greater(key, passing);
      passing = lesser(key, passing);
      key = better;
    }
  }
};

/// A block is a label. Its claims are its best cells, then -1.
template <class T>
struct ClaimCells {
  static constexpr int threads = 128;
  struct Shared {
    Ranking rankings[threads];
    int taken[threads];  ///< How many of each ranking's cells are claimed
  };

  Predictions<T> predictions;
  CellGrid grid;
  const AssignLabel* labels;
  int labels_per_image;
  int shares;  ///< The label's candidates are ranked in this many interleaved shares, up to `threads`
  int* claims;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& shared) const {
    const AssignLabel label = labels[block.index];
    int* own_claims = claims + block.index * claims_per_label;
    if (label.class_id < 0) return block.for_each(claims_per_label, [&](int i) { own_claims[i] = -1; });

    block.for_each(shares, [&](int share) {
      shared.rankings[share] = rank_share(label, block.index / labels_per_image, share);
      shared.taken[share] = 0;
    });
    const auto next_of = [&](int share) { return shared.rankings[share].keys[shared.taken[share]]; };
    const auto better = [](RankKey a, RankKey b) { return greater(a, b); };
    for (int i = 0; i < claims_per_label; ++i) {
      const RankKey best = block.reduce(shares, RankKey{0}, better, next_of);
      block.for_each(shares, [&](int share) {
        if (share == 0) own_claims[i] = best == 0 ? -1 : index_in(best);
        if (best != 0 && next_of(share) == best) ++shared.taken[share];
      });
    }
  }

  FLORET_KERNEL Ranking rank_share(const AssignLabel& label, std::int64_t image, int share) const {
    Ranking ranking{};
    for (int l = 0; l < grid.level_count; ++l) {
      const CellGrid::Level level = grid.levels[l];
      const auto cell_of = [&](float pixel, int side) { return int(bounded(pixel / level.stride, 0.F, side - 1.F)); };
      const int left = cell_of(label.reach.x1, level.width);
      const int columns = cell_of(label.reach.x2, level.width) - left + 1;
      const int top = cell_of(label.reach.y1, level.height);
      const int rows = cell_of(label.reach.y2, level.height) - top + 1;
      for (int i = share; i < rows * columns; i += shares) {
        const int column = left + i % columns;
        const int row = top + i / columns;
        const int cell = level.first + row * level.width + column;
        const float x = (column + 0.5F) * level.stride;
        const float y = (row + 0.5F) * level.stride;
        if (!label.reaches(x, y)) continue;
        const float fit = overlap(predictions.box(image, cell, x, y, level.stride), label.box);
        ranking.offer(predictions.alignment(image, cell, label, fit), cell);
      }
    }
    return ranking;
  }
};

/// The result, with a slot for each claim.
struct AssignedSlots {
  std::int64_t *cells, *owners;
  float* weights;
};

struct ClaimOutcome {
  int owner;  ///< Among the image's labels; -1 if the claim is empty or an earlier one stands for the same cell
  float fit, alignment;
};

/// An item is a claim. A cell claimed twice goes to the label that fits it best, even one that did not claim it.
/// It leaves its slot without weight.
template <class T>
struct ResolveClaims {
  Predictions<T> predictions;
  CellGrid grid;
  const AssignLabel* labels;
  int labels_per_image;
  const int* claims;
  ClaimOutcome* outcomes;
  AssignedSlots slots;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    outcomes[item] = {-1, 0, 0};
    const int cell = claims[item];
    slots.cells[item] = greater(cell, 0);
    slots.owners[item] = 0;
    slots.weights[item] = 0;
    if (cell < 0) return;
    const std::int64_t image = item / claims_per_label / labels_per_image;
    const std::int64_t first_label = image * labels_per_image;
    int l = grid.level_count - 1;
    while (cell < grid.levels[l].first) --l;
    const CellGrid::Level level = grid.levels[l];
    const int row = (cell - level.first) / level.width;
    const int column = (cell - level.first) % level.width;
    const float x = (column + 0.5F) * level.stride;
    const float y = (row + 0.5F) * level.stride;
    const Corners box = predictions.box(image, cell, x, y, level.stride);

    int claim_count = 0;
    int best = 0;
    float best_fit = 0;
    for (int m = 0; m < labels_per_image; ++m) {
      if (!labels[first_label + m].reaches(x, y)) continue;
      for (std::int64_t i = (first_label + m) * claims_per_label, end = i + claims_per_label; i < end; ++i) {
        if (claims[i] != cell) continue;
        if (i < item) return;
        ++claim_count;
      }
      const float fit = overlap(box, labels[first_label + m].box);
      if (!(fit > best_fit)) continue;
      best_fit = fit;
      best = m;
    }
    const int owner = claim_count > 1 ? best : item / claims_per_label - first_label;
    const AssignLabel& label = labels[first_label + owner];
    const float fit = overlap(box, label.box);
    outcomes[item] = {owner, fit, predictions.alignment(image, cell, label, fit)};
  }
};

/// A block is a label. It writes the owner and weight of the claims that it won.
struct WeighClaims {
  static constexpr int threads = 128;
  struct Shared {};
  struct Best {
    float fit, alignment;
  };

  const AssignLabel* labels;
  const ClaimOutcome* outcomes;
  int labels_per_image;
  AssignedSlots slots;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& /*shared*/) const {
    if (labels[block.index].class_id < 0) return;
    const int label = block.index % labels_per_image;
    const int count = labels_per_image * claims_per_label;
    const std::int64_t first = std::int64_t{block.index - label} * claims_per_label;
    const auto better = [](Best a, Best b) { return Best{greater(a.fit, b.fit), greater(a.alignment, b.alignment)}; };
    const Best best = block.reduce(count, Best{}, better, [&](int i) {
      const ClaimOutcome& outcome = outcomes[first + i];
      return outcome.owner == label ? Best{outcome.fit, outcome.alignment} : Best{};
    });
    block.for_each(count, [&](int i) {
      if (outcomes[first + i].owner != label) return;
      slots.owners[first + i] = label;
      slots.weights[first + i] = outcomes[first + i].alignment * best.fit / (best.alignment + float{assigner_eps});
    });
  }
};

}  // namespace floret::kernels
