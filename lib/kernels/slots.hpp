#pragma once

// What YOLOv8's loss reads at its assigned cells, and the gradient of that. An item is one side of a slot.

#include "kernels/assign.hpp"

namespace floret::kernels {

/// A true distance is clamped to this many bins below their count, which leaves a bin above it.
inline constexpr double last_bin_margin = 1.01;

/// One side of a slot's box, in cells of its level.
template <class T>
struct SlotSide {
  std::int64_t first_logit, class_logit;  ///< Indices into the head's two outputs
  SideDistribution<T> distribution;
  float point, outwards;  ///< The corner's coordinate is point + outwards · distance
  float true_corner, true_distance;
};

template <class T>
struct Slots {
  Predictions<T> predictions;
  const AssignLabel* labels;
  const float* points;  ///< Rows of x, y and stride
  const std::int64_t *cells, *owners;
  const float* weights;
  int labels_per_image, slots_per_image;

  FLORET_KERNEL bool has_weight(std::int64_t item) const { return weights[item / 4] > 0; }

  FLORET_KERNEL SlotSide<T> side_of(std::int64_t item) const {
    const std::int64_t slot = item / 4;
    const int side = item % 4;
    const std::int64_t image = slot / slots_per_image;
    const std::int64_t cell = image * predictions.cells + cells[slot];
    const AssignLabel& label = labels[image * labels_per_image + owners[slot]];
    const Corners& box = label.box;
    const float low_edge = side == 0 ? box.x1 : box.y1;
    const float high_edge = side == 2 ? box.x2 : box.y2;
    const float true_pixel = side < 2 ? low_edge : high_edge;

    const float point = points[3 * cells[slot] + side % 2];
    const float outwards = side < 2 ? -1 : 1;
    const float true_corner = true_pixel / points[3 * cells[slot] + 2];
    const std::int64_t first_logit = (4 * cell + side) * predictions.bins;
    return {first_logit,
            cell * predictions.classes + static_cast<int>(label.class_id),
            {predictions.box_logits + first_logit, predictions.bins},
            point,
            outwards,
            true_corner,
            bounded(outwards * (true_corner - point), 0.F, predictions.bins - float{last_bin_margin})};
  }
};

/// A slot without weight reads as zeros.
template <class T>
struct ReadSlots {
  Slots<T> slots;
  float *corners, *true_corners, *cross_entropies;  ///< One for each side
  float* class_logits;                              ///< One for each slot

  FLORET_KERNEL void operator()(std::int64_t item) const {
    corners[item] = 0;
    true_corners[item] = 0;
    cross_entropies[item] = 0;
    if (item % 4 == 0) class_logits[item / 4] = 0;
    if (!slots.has_weight(item)) return;

    const SlotSide<T> side = slots.side_of(item);
    const int below = static_cast<int>(side.true_distance);
    const float share_above = side.true_distance - below;
    corners[item] = side.point + side.outwards * side.distribution.expected();
    true_corners[item] = side.true_corner;
    cross_entropies[item] =
        -(1 - share_above) * side.distribution.log_share(below) - share_above * side.distribution.log_share(below + 1);
    if (item % 4 == 0) class_logits[item / 4] = widened(slots.predictions.class_logits[side.class_logit]);
  }
};

/// Slots with weight have distinct cells, so they write without atomics.
template <class T>
struct SlotGradients {
  Slots<T> slots;
  const float *d_corners, *d_cross_entropies, *d_class_logits;
  T *d_box, *d_class;  ///< Zero at first

  FLORET_KERNEL void operator()(std::int64_t item) const {
    if (!slots.has_weight(item)) return;
    const SlotSide<T> side = slots.side_of(item);
    const float d_distance = side.outwards * d_corners[item];
    for (int bin = 0; bin < slots.predictions.bins; ++bin) {
      const float share = side.distribution.share(bin);
      const float wanted = greater(1 - fabsf(side.true_distance - bin), 0.F);
      const float through_distance = d_distance * share * (bin - side.distribution.expected());
      put(d_box[side.first_logit + bin], through_distance + d_cross_entropies[item] * (share - wanted));
    }
    if (item % 4 == 0) put(d_class[side.class_logit], d_class_logits[item / 4]);
  }
};

}  // namespace floret::kernels
