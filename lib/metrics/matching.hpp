#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "metrics/scores.hpp"

namespace floret::metrics {

/// IoU 0.50, 0.55, …, 0.95.
constexpr int iou_thresholds = 10;

/// Boxes of any size, then small, medium and large ones.
constexpr int size_ranges = 4;

/// As in COCO, an area on a boundary belongs to both ranges.
bool in_size_range(const Box& box, int range);

/// The greatest share of the detection's area that one crowd region of its class covers. COCO uses this in place of the
/// IoU, and lets any number of detections match the same region.
double share_in_crowd(const Detection& detection, const std::vector<Label>& crowds);

/// How one detection fared. Each size range has a mask with a bit for each IoU threshold.
struct Verdict {
  float score = 0;
  int class_id = 0;
  std::array<std::uint16_t, size_ranges> correct{};
  /// Neither right nor wrong: it found a crowd or a label outside the range, or found none and is itself outside.
  std::array<std::uint16_t, size_ranges> ignored{};
};

/// The verdicts in descending score; equal scores keep their order.
std::vector<Verdict> match_detections(const ImageResult& image, ApMethod method);

}  // namespace floret::metrics
