#pragma once

#include "loss/detection_loss.hpp"

namespace floret::loss {

/// A prediction that is trained on a label. `box` is the centre from the cell's corner, and the size, in cells.
struct AnchorMatch {
  int anchor, row, column, class_id;
  std::array<float, 4> box;
};

/// The most that a label's side may differ from its anchor's, as a ratio either way.
inline constexpr float anchor_ratio_limit = 4;

float anchor_ratio(const std::array<float, 2>& size, const std::array<float, 2>& anchor);

/// Box, objectness and class losses, over the anchors and cells that suit each label's shape and place.
class V5Loss : public DetectionLoss {
 public:
  V5Loss(const ModelConfig& model, const LossOptions& options, const kernels::CellGrid& grid, at::Device device);

  /// One image's matches on one level, by kind of cell (own, left, above, right, below), then anchor, then label.
  /// They do not depend on the network, so the host finds them.
  std::vector<AnchorMatch> match(const std::vector<Label>& labels, int level) const;

  std::vector<Tensor> targets(const BatchLabels& labels) const override;
  Tensor terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const override;
  std::vector<std::string> term_names() const override { return {"box", "obj", "cls"}; }

 private:
  Anchors anchors_;
};

}  // namespace floret::loss
