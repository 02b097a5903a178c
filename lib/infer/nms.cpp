#include "infer/nms.hpp"

#include <algorithm>
#include <cmath>

namespace floret {
namespace {

constexpr std::size_t max_candidates = 30'000;

std::vector<Detection> ranked_candidates(const PredictionRows& predictions, const NmsOptions& options) {
  const auto threshold = static_cast<float>(options.confidence);
  std::vector<Detection> candidates;
  for (std::int64_t i = 0; i < predictions.count; ++i) {
    const float *row = predictions.boxes + 4 * i, *scores = predictions.scores + predictions.classes * i;
    const Box box{row[0] - row[2] / 2, row[1] - row[3] / 2, row[0] + row[2] / 2, row[1] + row[3] / 2};
    const int first = options.every_class ? 0 : std::max_element(scores, scores + predictions.classes) - scores;
    for (int c = first; c < (options.every_class ? predictions.classes : first + 1); ++c)
      if (scores[c] > threshold && std::isfinite(box.area())) candidates.push_back({box, scores[c], c});
  }
  std::ranges::stable_sort(candidates, std::greater{}, &Detection::score);
  candidates.resize(std::min(candidates.size(), max_candidates));
  return candidates;
}

}  // namespace

std::vector<Detection> suppress(const PredictionRows& predictions, const NmsOptions& options) {
  std::vector<Detection> kept;
  std::vector<std::vector<Box>> kept_by_class(predictions.classes);
  for (const Detection& candidate : ranked_candidates(predictions, options)) {
    if (std::ssize(kept) >= options.max_detections) break;
    std::vector<Box>& rivals = kept_by_class[options.agnostic ? 0 : candidate.class_id];
    if (std::ranges::any_of(rivals, [&](const Box& rival) { return iou(rival, candidate.box) > options.iou; }))
      continue;
    rivals.push_back(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace floret
