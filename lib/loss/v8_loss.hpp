#pragma once

#include "loss/detection_loss.hpp"

namespace floret::loss {

/// Box loss, binary cross-entropy and distribution focal loss, over task-aligned cells.
class V8Loss : public DetectionLoss {
 public:
  V8Loss(const ModelConfig& model, const LossOptions& options, const kernels::CellGrid& grid, at::Device device);

  std::vector<Tensor> targets(const BatchLabels& labels) const override;
  Tensor terms(const nn::RawOutput& raw, const std::vector<Tensor>& targets) const override;
  std::vector<std::string> term_names() const override { return {"box", "cls", "dfl"}; }

 private:
  Tensor points_;
};

}  // namespace floret::loss
