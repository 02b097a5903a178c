#include "runtime/nms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "core/simd.hpp"

namespace floret::runtime {
namespace {

/// The boxes kept so far, side by side in blocks, so that a candidate meets a whole block at once.
class KeptBoxes {
 public:
  void add(const Box& box) {
    if (count_ % width == 0) blocks_.emplace_back();
    Block& block = blocks_.back();
    const int i = count_ % width;
    ++count_;
    block.x1[i] = box.x1;
    block.y1[i] = box.y1;
    block.x2[i] = box.x2;
    block.y2[i] = box.y2;
  }

  /// A test in fp32 with a margin finds the blocks that may hold an overlap above `limit`; `iou` decides.
  bool suppresses(const Box& box, double limit) const {
    constexpr float iou_margin = 0.01F;  // far more than fp32's rounding
    const float least = static_cast<float>(limit) - iou_margin;
    const float area = box.area();
    for (const Block& block : blocks_) {
      int near = 0;
      FLORET_SIMD(reduction(+ : near))
      for (int i = 0; i < width; ++i) {
        const float common = greater(lesser(block.x2[i], box.x2) - greater(block.x1[i], box.x1), 0.F) *
                             greater(lesser(block.y2[i], box.y2) - greater(block.y1[i], box.y1), 0.F);
        const float either = area + (block.x2[i] - block.x1[i]) * (block.y2[i] - block.y1[i]) - common;
        near += common > greater(least * either, 0.F);
      }
      for (int i = 0; near > 0 && i < width; ++i)
        if (iou({block.x1[i], block.y1[i], block.x2[i], block.y2[i]}, box) > limit) return true;
    }
    return false;
  }

 private:
  static constexpr int width = 32;
  struct Block {
    std::array<float, width> x1{}, y1{}, x2{}, y2{};
  };

  std::vector<Block> blocks_;
  int count_ = 0;
};

}  // namespace

void add_candidates(const Box& box, std::span<const float> scores, const NmsOptions& options,
                    std::vector<Detection>& candidates) {
  const auto threshold = static_cast<float>(options.confidence);
  const int first = options.every_class ? 0 : std::ranges::max_element(scores) - scores.begin();
  for (int c = first; c < (options.every_class ? std::ssize(scores) : first + 1); ++c)
    if (scores[c] > threshold && std::isfinite(box.area())) candidates.push_back({box, scores[c], c});
}

std::vector<Detection> suppress(const PredictionRows& predictions, const NmsOptions& options) {
  std::vector<Detection> candidates;
  for (std::int64_t i = 0; i < predictions.count; ++i) {
    const std::span scores(predictions.scores + predictions.classes * i, predictions.classes);
    add_candidates(box_from_centre(predictions.boxes + 4 * i), scores, options, candidates);
  }
  return suppress(candidates, predictions.classes, options);
}

std::vector<Detection> suppress(std::vector<Detection>& candidates, int classes, const NmsOptions& options) {
  std::ranges::stable_sort(candidates, std::greater{}, &Detection::score);
  candidates.resize(std::min<std::size_t>(candidates.size(), max_candidates));
  std::vector<Detection> kept;
  std::vector<KeptBoxes> kept_by_class(classes);
  for (const Detection& candidate : candidates) {
    if (std::ssize(kept) >= options.max_detections) break;
    KeptBoxes& rivals = kept_by_class[options.agnostic ? 0 : candidate.class_id];
    bool is_suppressed = false;
    vectorised([&] { is_suppressed = rivals.suppresses(candidate.box, options.iou); });
    if (is_suppressed) continue;
    rivals.add(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace floret::runtime
