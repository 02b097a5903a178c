#pragma once

#include <array>
#include <string>
#include <vector>

namespace floret {

/// The two match boxes and integrate precision differently, so their AP values must not be compared.
enum class ApMethod { coco, ultralytics };

/// Fractions; all zero where there are no labels. Precision, recall and F1 are at IoU 0.5.
struct Score {
  int labels = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double ap50 = 0;
  double ap50_95 = 0;
};

/// One class at IoU 0.5, at 0, 0.01, … 1 of recall or of confidence.
struct Curves {
  static constexpr int points = 101;
  std::array<float, points> precision_at_recall{};  ///< The best at that recall or more
  std::array<float, points> precision{};
  std::array<float, points> recall{};
  std::array<float, points> f1{};
};

struct Scores {
  ApMethod method = ApMethod::coco;
  double confidence = 0;  ///< Where precision, recall and F1 are taken.
  Score all;              ///< Means over the classes that have labels, so `f1` can be below 2PR/(P+R).
  std::vector<Score> classes;
  std::vector<Curves> curves;  ///< By class
  std::array<Score, 3> sizes;  ///< Small, medium and large: COCO's areas, parted at 32² and 96² pixels.
};

/// The scores of the images that share a tag, at the confidence of the whole split.
struct TagScore {
  std::string column;
  std::string value;
  std::size_t images = 0;
  Scores scores;
};

}  // namespace floret
