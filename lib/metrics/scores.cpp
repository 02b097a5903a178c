#include "metrics/scores.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/error.hpp"
#include "metrics/curve.hpp"
#include "metrics/matching.hpp"

namespace floret::metrics {
namespace {

struct ClassTally {
  std::array<int, size_ranges> labels{};
  std::vector<Verdict> verdicts;  ///< In descending score.
};

std::vector<ClassTally> tally_classes(const std::vector<ImageResult>& images, int classes, ApMethod method) {
  std::vector<ClassTally> tallies(classes);
  const auto tally_of = [&](int class_id, const char* holder) -> ClassTally& {
    if (class_id < 0 || class_id >= classes)
      reject("a {} has class {}, but classes run from 0 to {}", holder, class_id, classes - 1);
    return tallies[class_id];
  };
  for (const ImageResult& image : images) {
    for (const Label& label : image.truth)
      for (int range = 0; range < size_ranges; ++range)
        tally_of(label.class_id, "label").labels[range] += in_size_range(label.box, range);
    for (const Detection& detection : image.detections)
      if (!std::isfinite(detection.score)) reject("a detection's score is {}", detection.score);
    for (const Verdict& verdict : match_detections(image, method))
      tally_of(verdict.class_id, "detection").verdicts.push_back(verdict);
  }
  for (ClassTally& tally : tallies) std::ranges::stable_sort(tally.verdicts, std::greater{}, &Verdict::score);
  return tallies;
}

Score score_class(const ClassTally& tally, int range, ApMethod method, double confidence) {
  Score score{tally.labels[range]};
  for (int threshold = 0; score.labels > 0 && threshold < iou_thresholds; ++threshold) {
    std::vector<CurvePoint> curve = precision_recall_curve(tally.verdicts, score.labels, range, threshold);
    const CurvePoint point = point_at(curve, confidence);
    const double ap = average_precision(std::move(curve), method);
    if (threshold == 0) score = {score.labels, point.precision, point.recall, point.f1(), ap};
    score.ap50_95 += ap;
  }
  score.ap50_95 /= iou_thresholds;
  return score;
}

Score class_mean(const std::vector<Score>& classes) {
  const auto labelled = std::ranges::count_if(classes, [](const Score& score) { return score.labels > 0; });
  Score mean;
  for (const Score& score : classes) mean.labels += score.labels;
  for (double Score::* field : {&Score::precision, &Score::recall, &Score::f1, &Score::ap50, &Score::ap50_95}) {
    for (const Score& score : classes) mean.*field += score.*field;
    if (labelled > 0) mean.*field /= labelled;
  }
  return mean;
}

}  // namespace

Scores score_detections(const std::vector<ImageResult>& images, int classes, ApMethod method,
                        std::optional<double> confidence) {
  const std::vector<ClassTally> tallies = tally_classes(images, classes, method);
  std::vector<std::vector<CurvePoint>> curves(classes);
  for (int i = 0; i < classes; ++i)
    if (tallies[i].labels[0] > 0) curves[i] = precision_recall_curve(tallies[i].verdicts, tallies[i].labels[0], 0, 0);
  const bool follows_ultralytics = method == ApMethod::ultralytics && !confidence;
  if (!confidence) confidence = best_confidence(curves);
  const auto by_class = [&](int range) {
    std::vector<Score> result(classes);
    for (int i = 0; i < classes; ++i) result[i] = score_class(tallies[i], range, method, *confidence);
    return result;
  };
  Scores scores{.method = method, .confidence = *confidence, .classes = by_class(0)};
  // Ultralytics gives a precision of 1 to a class whose detections all score under the confidence that it picked.
  for (int i = 0; follows_ultralytics && i < classes; ++i)
    if (!curves[i].empty() && curves[i].front().confidence < *confidence) scores.classes[i].precision = 1;
  std::ranges::transform(curves, std::back_inserter(scores.curves), sampled);
  scores.all = class_mean(scores.classes);
  for (int range = 1; range < size_ranges; ++range) scores.sizes[range - 1] = class_mean(by_class(range));
  return scores;
}

}  // namespace floret::metrics
