#pragma once

#include <limits>
#include <span>
#include <vector>

#include "core/box.hpp"

namespace floret::runtime {

/// Only this many of an image's best candidates are considered.
inline constexpr int max_candidates = 30'000;

struct NmsOptions {
  double confidence = 0.25;  ///< A score must be above this
  double iou = 0.7;          ///< A box is dropped if it overlaps a better one by more than this
  int max_detections = std::numeric_limits<int>::max();
  bool every_class = false;  ///< Each class that passes is a candidate, not only the best
  bool agnostic = false;     ///< Classes suppress each other
};

/// One image's predictions, row-major: [count, 4] centres and sizes, and [count, classes] scores.
struct PredictionRows {
  const float *boxes, *scores;
  int count, classes;
};

inline Box box_from_centre(const float* row) {
  return {row[0] - row[2] / 2, row[1] - row[3] / 2, row[0] + row[2] / 2, row[1] + row[3] / 2};
}

/// Adds a prediction's best class, or with `every_class` each class, if it passes.
void add_candidates(const Box& box, std::span<const float> scores, const NmsOptions& options,
                    std::vector<Detection>& candidates);

/// Greedy non-maximum suppression. The result is in descending order of score. It sorts and shortens `candidates`.
std::vector<Detection> suppress(std::vector<Detection>& candidates, int classes, const NmsOptions& options);
std::vector<Detection> suppress(const PredictionRows& predictions, const NmsOptions& options);

}  // namespace floret::runtime
