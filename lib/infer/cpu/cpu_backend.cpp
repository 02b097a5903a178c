#include "infer/cpu/cpu_backend.hpp"

#include "infer/cpu/lowering.hpp"
#include "infer/cpu/sparse_branch.hpp"
#include "infer/passes.hpp"

namespace floret::cpu {
namespace {

class CpuBackend : public HostBackend {
 public:
  CpuBackend(ops::Plan plan, const nn::Network& network, at::ScalarType type, const nn::ActivationRanges& int8_ranges)
      : plan_(std::move(plan)),
        head_(network.head()),
        is_v5_(network.config().is_v5()),
        grid_(nn::cell_grid(plan_.values[0].shape[3], plan_.values[0].shape[2], head_.strides())),
        priors_(head_.priors(grid_, at::kCPU)) {
    std::vector<std::vector<ops::Node>> branches(is_v5_ ? 0 : grid_.level_count);
    for (std::size_t level = 0; level < branches.size(); ++level) branches[level] = detach_branch(plan_, level);
    lowered_ = lower(plan_, type, int8_ranges);
    for (std::size_t level = 0; level < branches.size(); ++level)
      box_branches_.emplace_back(branches[level], lowered_.outputs[level]);
  }

  std::vector<Predictions> run(const Tensor& rgb, double threshold) override {
    // A little below the threshold's logit, so that rounding cannot lose a score that passes.
    const float gate = static_cast<float>(std::log(threshold / (1 - threshold))) - 1e-3F;
    std::vector<Predictions> predictions(rgb.size(0));
    for (std::int64_t i = 0; i < rgb.size(0); ++i) {
      std::memcpy(lowered_.input.data, rgb.data_ptr<std::uint8_t>() + i * rgb.stride(0), rgb.stride(0));
      lowered_.program.run();
      predictions[i] = decode_above(gate);
    }
    return predictions;
  }

 private:
  /// A v8 prediction can pass if one of its class logits does, and a v5 one if its objectness does.
  Predictions decode_above(float gate) {
    const int anchors = is_v5_ ? anchors_per_level : 1, columns = lowered_.outputs.back().channels / anchors;
    const int gate_begin = is_v5_ ? 4 : 0, gate_end = is_v5_ ? 5 : columns;
    std::vector<std::int64_t> chosen;
    std::vector<float> rows;
    std::vector<Tensor> box_logits;
    for (int level = 0; level < grid_.level_count; ++level) {
      const MapView& map = lowered_.outputs[box_branches_.size() + level];
      std::vector<int> cells;
      for (int anchor = 0; anchor < anchors; ++anchor) {
        for (int cell = 0; cell < map.pixels(); ++cell) {
          const float* row = reinterpret_cast<const float*>(map.data) + (cell * anchors + anchor) * columns;
          if (std::none_of(row + gate_begin, row + gate_end, [gate](float logit) { return logit > gate; })) continue;
          cells.push_back(cell);
          chosen.push_back(grid_.levels[level].first * anchors + anchor * map.pixels() + cell);
          rows.insert(rows.end(), row, row + columns);
        }
      }
      if (!is_v5_ && !cells.empty()) box_logits.push_back(box_branches_[level].run(cells));
    }
    if (chosen.empty()) return {at::empty({0, 4}), at::empty({0, 1})};

    std::vector<Tensor> logits{at::from_blob(rows.data(), {1, std::ssize(chosen), columns})};
    if (!is_v5_) logits.insert(logits.begin(), at::cat(box_logits).unsqueeze(0));
    const nn::Decoded decoded = head_.decode_rows(logits, priors_.index_select(0, at::tensor(chosen)));
    return {decoded.boxes[0].contiguous(), decoded.scores()[0].contiguous()};
  }

  ops::Plan plan_;
  const nn::Head& head_;
  bool is_v5_;
  ops::CellGrid grid_;
  Tensor priors_;
  LoweredPlan lowered_;
  std::vector<SparseBranch> box_branches_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(ops::Plan plan, const nn::Network& network, at::ScalarType type,
                                      const nn::ActivationRanges& int8_ranges) {
  return std::make_unique<CpuBackend>(std::move(plan), network, type, int8_ranges);
}

}  // namespace floret::cpu
