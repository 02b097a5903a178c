#pragma once

#include "nn/head.hpp"

namespace floret::nn {

/// YOLOv5's anchor-based head: one 1×1 convolution for each level. Its raw output is, for each level,
/// [batch, cells × anchors, 5 + classes], with the anchors of a cell together.
class V5Head : public Head {
 public:
  /// A row of logits is the box's centre and size, the objectness, and then the classes.
  static constexpr int objectness_column = 4;
  static constexpr int first_class_column = 5;

  V5Head(const ModelConfig& config, const std::vector<HeadInput>& inputs);
  std::vector<Tensor> forward(const std::vector<Tensor>& features) override;
  RawOutput assemble(const std::vector<Tensor>& maps) const override;
  Tensor priors(const kernels::CellGrid& grid, at::Device device) const override;
  Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const override;
  /// Those fitted to COCO. A level that has none there gets those of stride 8, scaled.
  Anchors default_anchors() const final;
  std::vector<std::array<float, 2>> anchor_sizes() const override;

 private:
  std::vector<Tensor> rows(const RawOutput& raw) const override;

  std::vector<std::shared_ptr<Convolution>> outputs_;
  Tensor anchors_;  ///< [levels, anchors, 2] in cells
};

}  // namespace floret::nn
