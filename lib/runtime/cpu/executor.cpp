#include "runtime/cpu/executor.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include "core/log.hpp"
#include "kernels/candidates.hpp"
#include "runtime/cpu/lowering.hpp"

namespace floret::runtime::cpu {
namespace {

kernels::Map<float> as_floats(const MapView& map) {
  return {reinterpret_cast<float*>(map.data), map.pitch / bytes_of(Storage::fp32)};
}

/// One level of the head, and which of its predictions may pass.
struct HeadLevel {
  kernels::LevelLogits<float> logits;
  std::vector<int> passing;
};

class Executor : public Backend {
 public:
  Executor(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache)
      : head_(model.head),
        scores_(head_.row_length - head_.first_class),
        lowered_(lower(model, options, cache, &source_)) {
    for (int level = 0; level < model.levels(); ++level) {
      const MapView& scores = lowered_.outputs[lowered_.branches.size() + level];
      kernels::LevelLogits<float> logits{
          .cells = {0, scores.width, scores.height, model.plan.input_width() / scores.width},
          .classes = static_cast<int>(scores_.size()),
          .anchors = head_.predictions_per_cell,
          .scores = as_floats(scores),
          .bins = head_.box_channels / 4};
      if (head_.has_box_maps()) logits.boxes = as_floats(lowered_.outputs[level]);
      for (int anchor = 0; head_.has_anchor_boxes && anchor < logits.anchors; ++anchor)
        std::ranges::copy(model.anchor_sizes[level * logits.anchors + anchor], logits.anchor_sizes[anchor]);
      levels_.push_back({logits, {}});
      levels_.back().passing.reserve(logits.area() * logits.anchors);
    }
  }

  std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images, const NmsOptions& nms) override {
    std::vector<std::vector<Detection>> results;
    results.reserve(images.size());
    for (const FittedImage& image : images) {
      set_source(image);
      run_network(nms.confidence);
      results.push_back(suppress(find_candidates(nms), static_cast<int>(scores_.size()), nms));
    }
    source_.image.release();
    return results;
  }

 private:
  void set_source(const FittedImage& image) {
    source_ = image;
    if (image.image.size() == image.fit.content.size()) return;
    cv::resize(image.image, resized_, image.fit.content.size(), 0, 0, cv::INTER_LINEAR);
    source_.image = resized_;
  }

  void run_network(double threshold) {
    constexpr float logit_margin = 1e-3F;  // so that rounding cannot lose a score that passes
    const float gate = static_cast<float>(std::log(threshold / (1 - threshold))) - logit_margin;
    lowered_.program.run(0, lowered_.first_branch_step);
    for (HeadLevel& level : levels_) vectorised([&] { list_passing(level, gate); });
    for (std::size_t level = 0; level < lowered_.branches.size(); ++level)
      lowered_.branches[level]->demand(levels_[level].passing);
    lowered_.program.run(lowered_.first_branch_step, lowered_.program.step_count());
  }

  void list_passing(HeadLevel& level, float gate) const {
    const kernels::LevelLogits<float>& logits = level.logits;
    level.passing.clear();
    for (int anchor = 0; anchor < logits.anchors; ++anchor) {
      for (int cell = 0; cell < logits.area(); ++cell) {
        const float* row = logits.row(0, anchor, cell);
        int passes = 0;
        for (int column = head_.gate_begin; column < head_.gate_end; ++column) passes += row[column] > gate;
        if (passes > 0) level.passing.push_back(anchor * logits.area() + cell);
      }
    }
  }

  std::vector<Detection>& find_candidates(const NmsOptions& nms) {
    candidates_.clear();
    for (const auto& [logits, passing] : levels_) {
      for (const int prediction : passing) {
        const float* row = logits.row(0, prediction / logits.area(), prediction % logits.area());
        for (int class_id = 0; class_id < logits.classes; ++class_id) scores_[class_id] = logits.score(row, class_id);
        add_candidates(logits.box(0, prediction), scores_, nms, candidates_);
      }
    }
    return candidates_;
  }

  plan::HeadLayout head_;
  FittedImage source_;  ///< What the stem reads
  cv::Mat resized_;
  std::vector<float> scores_;  ///< Of one prediction
  std::vector<Detection> candidates_;
  LoweredModel lowered_;
  std::vector<HeadLevel> levels_;
};

}  // namespace

std::unique_ptr<Backend> make_executor(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache) {
  return std::make_unique<Executor>(model, options, cache);
}

plan::ActivationRanges usable_int8_ranges(const plan::ActivationRanges& ranges, InstructionSet set) {
  if (ranges.empty() || kernels::cpu::kernel_table(set).has(Operands::int8)) return ranges;
  log_warning(fmt::format("int8 is no faster with {}, so these weights run in floating point", name_of(set)));
  return {};
}

std::string describe_kernels(InstructionSet set, bool is_int8) {
  return fmt::format(", {}{}", name_of(set), is_int8 ? ", int8 convolutions" : "");
}

}  // namespace floret::runtime::cpu
