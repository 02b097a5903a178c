#pragma once

#include <span>
#include <vector>

#include "core/box.hpp"

namespace floret::metrics {

struct Mistake {
  std::size_t image = 0;
  Box box;
  int class_id = 0;
  float score = 0;  ///< A false alarm's own; for a miss, the best of its class that overlaps it, or 0
};

/// What goes wrong at one confidence, where a match needs an IoU of 0.5.
struct Mistakes {
  /// Counts by [true class][detected class]. The last row and column stand for the background.
  std::vector<std::vector<int>> confusion;
  std::vector<Mistake> misses;  ///< Labels that no detection of their class took: the least seen, then the largest
  std::vector<Mistake> false_alarms;  ///< Detections that took no label of their class: the surest first
};

/// In descending score, detections take the best free label of their class; those left over then take any free label.
Mistakes find_mistakes(std::span<const ImageResult> images, int classes, double confidence);

}  // namespace floret::metrics
