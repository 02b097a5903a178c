#include "metrics/matching.hpp"

#include <algorithm>
#include <functional>

namespace floret::metrics {
namespace {

struct Overlap {
  double iou;
  int label;
};

constexpr std::uint16_t every_threshold = (1U << iou_thresholds) - 1;

constexpr double iou_threshold(int index) { return 0.5 + index * ((0.95 - 0.5) / (iou_thresholds - 1)); }

/// A bit for each threshold that `overlap` reaches.
std::uint16_t thresholds_reached(double overlap) {
  std::uint16_t reached = 0;
  for (int t = 0; t < iou_thresholds && overlap >= iou_threshold(t); ++t) reached |= 1U << t;
  return reached;
}

/// The labels of the detection's class that it could match, best first. Among equals COCO takes the last.
void find_overlaps(const Detection& detection, const std::vector<Label>& truth, std::vector<Overlap>& overlaps) {
  overlaps.clear();
  for (int i = static_cast<int>(truth.size()) - 1; i >= 0; --i) {
    if (truth[i].class_id != detection.class_id) continue;
    if (const double overlap = iou(detection.box, truth[i].box); overlap >= iou_threshold(0))
      overlaps.push_back({overlap, i});
  }
  if (overlaps.size() > 1) std::ranges::stable_sort(overlaps, std::greater{}, &Overlap::iou);
}

}  // namespace

bool in_size_range(const Box& box, int range) {
  const double area = (double{box.x2} - box.x1) * (double{box.y2} - box.y1);
  constexpr double small = 32 * 32;
  constexpr double medium = 96 * 96;
  if (range == 1) return area <= small;
  if (range == 2) return area >= small && area <= medium;
  return range == 0 || area >= medium;
}

double share_in_crowd(const Detection& detection, const std::vector<Label>& crowds) {
  double share = 0;
  for (const Label& crowd : crowds) {
    // The IoU of a box with a part of itself is that part's share of it.
    if (crowd.class_id == detection.class_id)
      share = std::max(share, iou(detection.box, clipped(detection.box, crowd.box)));
  }
  return share;
}

std::vector<Verdict> match_detections(const ImageResult& image, ApMethod method) {
  std::vector<Detection> detections = image.detections;
  std::ranges::stable_sort(detections, std::greater{}, &Detection::score);
  std::vector<std::array<std::uint16_t, size_ranges>> taken(image.truth.size());
  std::vector<Verdict> verdicts;
  verdicts.reserve(detections.size());
  std::vector<Overlap> overlaps;
  for (const Detection& detection : detections) {
    find_overlaps(detection, image.truth, overlaps);
    const double crowd_share = method == ApMethod::coco ? share_in_crowd(detection, image.crowds) : 0;
    Verdict verdict{detection.score, detection.class_id};
    for (int range = 0; range < size_ranges; ++range) {
      std::uint16_t unmatched = every_threshold;
      // All thresholds at once, a bit each. A label inside the range beats any label outside it.
      for (const bool inside : {true, false}) {
        for (const auto& [overlap, label] : overlaps) {
          if (in_size_range(image.truth[label].box, range) != inside) continue;
          if (!inside && crowd_share >= overlap) break;  // the crowd fits better, so the label stays free
          const std::uint16_t won = thresholds_reached(overlap) & unmatched & ~taken[label][range];
          taken[label][range] |= won;
          unmatched &= ~won;
          (inside ? verdict.correct : verdict.ignored)[range] |= won;
        }
      }
      verdict.ignored[range] |= unmatched & thresholds_reached(crowd_share);
      if (!in_size_range(detection.box, range)) verdict.ignored[range] |= unmatched;
    }
    verdicts.push_back(verdict);
  }
  return verdicts;
}

}  // namespace floret::metrics
