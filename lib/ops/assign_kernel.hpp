#pragma once

// Task-aligned assignment (Feng et al., 2021) in four launches. They visit only the cells inside each label, and decode
// a predicted box only there.

#include <cmath>
#include <cstdint>

#include "ops/bf16.hpp"

namespace floret::ops {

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

struct Corners {
  float x1, y1, x2, y2;
};

/// One row of the label tensor. Rows that only pad have a class below zero.
struct AssignLabel {
  Corners box;
  Corners reach;  ///< A cell is a candidate if its point is inside this
  float class_id;

  FLORET_KERNEL bool reaches(float x, float y) const {
    return class_id >= 0 && lesser(lesser(x - reach.x1, reach.x2 - x), lesser(y - reach.y1, reach.y2 - y)) > 1e-9F;
  }
};

/// One minus the CIoU loss, floored at 0.
FLORET_KERNEL float overlap(const Corners& a, const Corners& b) {
  constexpr float eps = 1e-7F;
  const float wa = a.x2 - a.x1, ha = a.y2 - a.y1 + eps, wb = b.x2 - b.x1, hb = b.y2 - b.y1 + eps;
  const float common =
      greater(lesser(a.x2, b.x2) - greater(a.x1, b.x1), 0.F) * greater(lesser(a.y2, b.y2) - greater(a.y1, b.y1), 0.F);
  const float iou = common / (wa * ha + wb * hb - common + eps);
  const float cw = greater(a.x2, b.x2) - lesser(a.x1, b.x1), ch = greater(a.y2, b.y2) - lesser(a.y1, b.y1);
  const float dx = (b.x1 + b.x2 - a.x1 - a.x2) / 2, dy = (b.y1 + b.y2 - a.y1 - a.y2) / 2;
  const float angle = atanf(wb / hb) - atanf(wa / ha), v = 0.405284735F * angle * angle;  // 4 / π²
  return greater(iou - (dx * dx + dy * dy) / (cw * cw + ch * ch + eps) - v * v / (v - iou + (1 + eps)), 0.F);
}

template <class T>
struct Predictions {
  const T *box_logits, *class_logits;  ///< [batch, cells, 4 × bins] and [batch, cells, classes]
  int cells, bins, classes;

  FLORET_KERNEL Corners box(std::int64_t image, int cell, float x, float y, int stride) const {
    float sides[4];
    for (int side = 0; side < 4; ++side) {
      const T* logits = box_logits + ((image * cells + cell) * 4 + side) * bins;
      float top = widened(logits[0]), total = 0, moment = 0;
      for (int k = 1; k < bins; ++k) top = greater(top, widened(logits[k]));
      for (int k = 0; k < bins; ++k) {
        const float weight = expf(widened(logits[k]) - top);
        total += weight, moment += k * weight;
      }
      sides[side] = stride * moment / total;
    }
    return {x - sides[0], y - sides[1], x + sides[2], y + sides[3]};
  }

  FLORET_KERNEL float alignment(std::int64_t image, int cell, const AssignLabel& label, float fit) const {
    const float logit = widened(class_logits[(image * cells + cell) * classes + static_cast<int>(label.class_id)]);
    const float cube = fit * fit * fit;
    return cube * cube / sqrtf(1 + expf(-logit));
  }
};

/// The cells of highest alignment so far, best first; the lower cell wins a tie.
struct Ranking {
  float alignments[claims_per_label] = {};
  int cells[claims_per_label] = {};

  FLORET_KERNEL void offer(float alignment, int cell) {
    if (!(alignment > 0)) return;
    for (int i = 0; i < claims_per_label; ++i) {
      if (alignment < alignments[i] || (alignment == alignments[i] && cell > cells[i])) continue;
      const float passed_alignment = alignments[i];
      const int passed_cell = cells[i];
      alignments[i] = alignment, cells[i] = cell;
      alignment = passed_alignment, cell = passed_cell;
    }
  }
};

/// An item is one of `lanes` interleaved shares of a label's candidates.
template <class T>
struct RankCells {
  Predictions<T> predictions;
  CellGrid grid;
  const AssignLabel* labels;
  int labels_per_image, lanes;
  Ranking* rankings;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const AssignLabel label = labels[item / lanes];
    const std::int64_t image = item / lanes / labels_per_image;
    Ranking ranking;
    for (int l = 0; l < grid.level_count && label.class_id >= 0; ++l) {
      const CellGrid::Level level = grid.levels[l];
      const auto cell_of = [&](float pixel, int side) { return int(bounded(pixel / level.stride, 0.F, side - 1.F)); };
      const int left = cell_of(label.reach.x1, level.width), columns = cell_of(label.reach.x2, level.width) - left + 1;
      const int top = cell_of(label.reach.y1, level.height), rows = cell_of(label.reach.y2, level.height) - top + 1;
      for (int i = item % lanes; i < rows * columns; i += lanes) {
        const int column = left + i % columns, row = top + i / columns, cell = level.first + row * level.width + column;
        const float x = (column + 0.5F) * level.stride, y = (row + 0.5F) * level.stride;
        if (!label.reaches(x, y)) continue;
        const float fit = overlap(predictions.box(image, cell, x, y, level.stride), label.box);
        ranking.offer(predictions.alignment(image, cell, label, fit), cell);
      }
    }
    rankings[item] = ranking;
  }
};

/// An item is a label. Its claims are its best cells, then -1.
struct ClaimCells {
  const Ranking* rankings;
  int lanes;
  std::int64_t* claims;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    Ranking best;
    for (const Ranking* lane = rankings + item * lanes; lane < rankings + (item + 1) * lanes; ++lane)
      for (int i = 0; i < claims_per_label; ++i) best.offer(lane->alignments[i], lane->cells[i]);
    for (int i = 0; i < claims_per_label; ++i)
      claims[item * claims_per_label + i] = best.alignments[i] > 0 ? best.cells[i] : -1;
  }
};

struct ClaimOutcome {
  int owner;  ///< Among the image's labels; -1 if the claim is empty or an earlier one stands for the same cell
  float fit, alignment;
};

/// An item is a claim. A cell claimed twice goes to the label that fits it best, even one that did not claim it.
template <class T>
struct ResolveClaims {
  Predictions<T> predictions;
  CellGrid grid;
  const AssignLabel* labels;
  int labels_per_image;
  const std::int64_t* claims;
  ClaimOutcome* outcomes;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    outcomes[item] = {-1, 0, 0};
    const int cell = claims[item];
    if (cell < 0) return;
    const std::int64_t image = item / claims_per_label / labels_per_image, first_label = image * labels_per_image;
    int l = grid.level_count - 1;
    while (cell < grid.levels[l].first) --l;
    const CellGrid::Level level = grid.levels[l];
    const int row = (cell - level.first) / level.width, column = (cell - level.first) % level.width;
    const float x = (column + 0.5F) * level.stride, y = (row + 0.5F) * level.stride;
    const Corners box = predictions.box(image, cell, x, y, level.stride);

    int claim_count = 0, best = 0;
    float best_fit = 0;
    for (int m = 0; m < labels_per_image; ++m) {
      if (!labels[first_label + m].reaches(x, y)) continue;
      for (std::int64_t i = (first_label + m) * claims_per_label, end = i + claims_per_label; i < end; ++i) {
        if (claims[i] != cell) continue;
        if (i < item) return;
        ++claim_count;
      }
      const float fit = overlap(box, labels[first_label + m].box);
      if (fit > best_fit) best_fit = fit, best = m;
    }
    const int owner = claim_count > 1 ? best : item / claims_per_label - first_label;
    const AssignLabel& label = labels[first_label + owner];
    const float fit = overlap(box, label.box);
    outcomes[item] = {owner, fit, predictions.alignment(image, cell, label, fit)};
  }
};

/// An item is a label. It writes the owner and weight of the claims that it won; the others stay zero.
struct WeighClaims {
  const AssignLabel* labels;
  const ClaimOutcome* outcomes;
  int labels_per_image;
  std::int64_t* owners;
  float* weights;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    if (labels[item].class_id < 0) return;
    const int label = item % labels_per_image;
    const std::int64_t first = (item - label) * claims_per_label, end = first + labels_per_image * claims_per_label;
    float best_fit = 0, best_alignment = 0;
    for (std::int64_t i = first; i < end; ++i) {
      if (outcomes[i].owner != label) continue;
      best_fit = greater(best_fit, outcomes[i].fit);
      best_alignment = greater(best_alignment, outcomes[i].alignment);
    }
    for (std::int64_t i = first; i < end; ++i) {
      if (outcomes[i].owner != label) continue;
      owners[i] = label;
      weights[i] = outcomes[i].alignment * best_fit / (best_alignment + 1e-9F);
    }
  }
};

}  // namespace floret::ops
