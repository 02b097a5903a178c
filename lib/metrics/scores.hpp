#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/box.hpp"

namespace floret {

/// The two match boxes and integrate precision differently, so their AP values must not be compared.
enum class ApMethod { coco, ultralytics };

/// Fractions; all zero where there are no labels. Precision, recall and F1 are at IoU 0.5.
struct Score {
  int labels = 0;
  double precision = 0, recall = 0, f1 = 0, ap50 = 0, ap50_95 = 0;
};

/// One class at IoU 0.5, at 0, 0.01, … 1 of recall or of confidence.
struct Curves {
  static constexpr int points = 101;
  std::array<float, points> precision_at_recall{};  ///< The best at that recall or more
  std::array<float, points> precision{}, recall{}, f1{};
};

struct Scores {
  ApMethod method = ApMethod::coco;
  double confidence = 0;  ///< Where precision, recall and F1 are taken.
  Score all;              ///< Means over the classes that have labels, so `f1` can be below 2PR/(P+R).
  std::vector<Score> classes;
  std::vector<Curves> curves;  ///< By class
  std::array<Score, 3> sizes;  ///< Small, medium and large: COCO's areas, parted at 32² and 96² pixels.
};

/// Every detection counts, however many an image has. Without a `confidence`, the one at which the smoothed class-mean
/// F1 peaks is taken. Precision and recall are interpolated linearly between the detections' scores. A class with no
/// detection at the confidence has a precision of 0, except where Ultralytics' method picks the confidence. COCO's
/// method ignores detections that find no label but lie in a crowd region of their class.
Scores score_detections(const std::vector<ImageResult>& images, int classes, ApMethod method,
                        std::optional<double> confidence = {});

}  // namespace floret
