#include "metrics/mistakes.hpp"

#include <functional>

#include "metrics/matching.hpp"

namespace floret::metrics {
namespace {

constexpr double match_iou = 0.5;

/// Takes the label that overlaps the detection most out of `free`, and returns its class, or `none`.
int take_label(std::vector<Label>& free, const Detection& detection, bool of_its_class, int none) {
  const auto overlap = [&](const Label& label) {
    return of_its_class && label.class_id != detection.class_id ? 0 : iou(label.box, detection.box);
  };
  const auto best = std::ranges::max_element(free, {}, overlap);
  if (best == free.end() || overlap(*best) < match_iou) return none;
  const int class_id = best->class_id;
  free.erase(best);
  return class_id;
}

}  // namespace

Mistakes find_mistakes(std::span<const ImageResult> images, int classes, double confidence) {
  Mistakes result{std::vector(classes + 1, std::vector<int>(classes + 1))};
  for (std::size_t image = 0; image < images.size(); ++image) {
    std::vector<Detection> ranked = images[image].detections;
    std::vector<Detection> wrong;
    std::ranges::stable_sort(ranked, std::greater{}, &Detection::score);
    std::vector<Label> free = images[image].truth;
    for (const Detection& detection : ranked) {
      if (detection.score < confidence) break;
      if (take_label(free, detection, true, classes) != classes)
        ++result.confusion[detection.class_id][detection.class_id];
      else if (share_in_crowd(detection, images[image].crowds) < match_iou)
        wrong.push_back(detection);
    }
    for (const Label& label : free) {
      const auto nearest = std::ranges::find_if(ranked, [&](const Detection& detection) {
        return detection.class_id == label.class_id && iou(detection.box, label.box) >= match_iou;
      });
      result.misses.push_back({image, label.box, label.class_id, nearest == ranked.end() ? 0 : nearest->score});
    }
    for (const Detection& detection : wrong) {
      result.false_alarms.push_back({image, detection.box, detection.class_id, detection.score});
      ++result.confusion[take_label(free, detection, false, classes)][detection.class_id];
    }
    for (const Label& label : free) ++result.confusion[label.class_id][classes];
  }
  std::ranges::stable_sort(result.misses, {},
                           [](const Mistake& miss) { return std::pair{miss.score, -miss.box.area()}; });
  std::ranges::stable_sort(result.false_alarms, std::greater{}, &Mistake::score);
  return result;
}

}  // namespace floret::metrics
