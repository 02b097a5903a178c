#pragma once

#include <cmath>

#include "ops/bf16.hpp"

namespace floret::ops {

/// What YOLOv8's loss reads at its assigned cells, or the gradient of that. An item is one side of a slot. Slots with
/// weight have distinct cells, so they write their gradients without atomics; the rest do nothing.
template <class T>
struct ReadSlots {
  static constexpr int columns = 9;  ///< Of a slot's row: four distances, their four cross-entropies, the class's logit

  const T *box_logits, *class_logits;
  const std::int64_t *cells, *class_ids;
  const float *weights, *true_distances;
  int slots_per_image, cells_per_image, bins, classes;
  float* rows;  ///< Written, or with the next two, read as their own gradient
  T *d_box, *d_class;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const std::int64_t slot = item / 4, side = item % 4, cell = slot / slots_per_image * cells_per_image + cells[slot];
    if (!(weights[slot] > 0)) return;
    const std::int64_t first = (4 * cell + side) * bins, positive = cell * classes + class_ids[slot];
    const T* logits = box_logits + first;
    float top = widened(logits[0]), total = 0, moment = 0;
    for (int bin = 1; bin < bins; ++bin) top = greater(top, widened(logits[bin]));
    for (int bin = 0; bin < bins; ++bin) {
      const float share = expf(widened(logits[bin]) - top);
      total += share, moment += share * bin;
    }
    const float expected = moment / total, truth = bounded(true_distances[item], 0.F, bins - 1.01F);
    const int below = static_cast<int>(truth);
    float* row = rows + slot * columns;
    if (!d_box) {
      row[side] = expected;
      row[4 + side] = logf(total) - (below + 1 - truth) * (widened(logits[below]) - top) -
                      (truth - below) * (widened(logits[below + 1]) - top);
      if (side == 0) row[8] = widened(class_logits[positive]);
      return;
    }
    for (int bin = 0; bin < bins; ++bin) {
      const float share = expf(widened(logits[bin]) - top) / total, wanted = greater(1 - fabsf(truth - bin), 0.F);
      put(d_box[first + bin], row[side] * share * (bin - expected) + row[4 + side] * (share - wanted));
    }
    if (side == 0) put(d_class[positive], row[8]);
  }
};

}  // namespace floret::ops
