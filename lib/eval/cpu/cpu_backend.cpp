#include "eval/cpu/cpu_backend.hpp"

#include "eval/cpu/lowering.hpp"
#include "eval/cpu/sparse_branch.hpp"
#include "plan/passes.hpp"

namespace floret::eval::cpu {
namespace {

class CpuBackend : public HostBackend {
 public:
  CpuBackend(ops::RecordedPlan plan, const nn::Head& head, at::ScalarType type, const nn::ActivationRanges& int8_ranges)
      : plan_(std::move(plan)),
        head_(head),
        grid_(nn::cell_grid(plan_.input_width(), plan_.input_height(), head_.strides())),
        priors_(head_.priors(grid_, at::kCPU)) {
    plan_.load(at::kCPU, at::kFloat);
    std::vector<std::vector<plan::Node>> branches(head.layout().has_box_maps() ? grid_.level_count : 0);
    for (std::size_t level = 0; level < branches.size(); ++level) branches[level] = plan::detach_branch(plan_, level);
    lowered_ = lower(plan_, type, int8_ranges);
    for (std::size_t level = 0; level < branches.size(); ++level)
      box_branches_.emplace_back(branches[level], lowered_.outputs[level]);
  }

  std::vector<Predictions> run(const Tensor& rgb, double threshold) override {
    constexpr float logit_margin = 1e-3F;  // so that rounding cannot lose a score that passes
    const float gate = static_cast<float>(std::log(threshold / (1 - threshold))) - logit_margin;
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) {
      std::memcpy(lowered_.input.data, rgb.data_ptr<std::uint8_t>() + i * rgb.stride(0), rgb.stride(0));
      lowered_.program.run();
      predictions[i] = decode_above(gate);
    }
    return predictions;
  }

 private:
  /// The predictions that have a gating logit above `gate`.
  Predictions decode_above(float gate) {
    const plan::HeadLayout& layout = head_.layout();
    const int anchors = layout.predictions_per_cell;
    const int columns = layout.row_length;
    const auto passes = [gate](float logit) { return logit > gate; };
    std::vector<std::int64_t> chosen;
    std::vector<float> rows;
    std::vector<Tensor> box_logits;
    for (int level = 0; level < grid_.level_count; ++level) {
      const MapView& map = lowered_.outputs[box_branches_.size() + level];
      std::vector<int> cells;
      for (int anchor = 0; anchor < anchors; ++anchor) {
        for (int cell = 0; cell < map.pixels(); ++cell) {
          const float* row = reinterpret_cast<const float*>(map.data) + (cell * anchors + anchor) * columns;
          if (std::none_of(row + layout.gate_begin, row + layout.gate_end, passes)) continue;
          cells.push_back(cell);
          chosen.push_back(grid_.levels[level].first * anchors + anchor * map.pixels() + cell);
          rows.insert(rows.end(), row, row + columns);
        }
      }
      if (layout.has_box_maps() && !cells.empty()) box_logits.push_back(box_branches_[level].run(cells));
    }
    if (chosen.empty()) return {at::empty({0, 4}), at::empty({0, 1})};

    std::vector<Tensor> logits{at::from_blob(rows.data(), {1, std::ssize(chosen), columns})};
    if (layout.has_box_maps()) logits.insert(logits.begin(), at::cat(box_logits).unsqueeze(0));
    const nn::Decoded decoded = head_.decode_rows(logits, priors_.index_select(0, at::tensor(chosen)));
    return {decoded.boxes[0].contiguous(), decoded.scores()[0].contiguous()};
  }

  ops::RecordedPlan plan_;
  const nn::Head& head_;
  kernels::CellGrid grid_;
  Tensor priors_;
  LoweredPlan lowered_;
  std::vector<SparseBranch> box_branches_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(ops::RecordedPlan plan, const nn::Head& head, at::ScalarType type,
                                      const nn::ActivationRanges& int8_ranges) {
  return std::make_unique<CpuBackend>(std::move(plan), head, type, int8_ranges);
}

}  // namespace floret::eval::cpu
