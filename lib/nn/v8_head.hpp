#pragma once

#include "nn/head.hpp"

namespace floret::nn {

/// YOLOv8's anchor-free head. Each level has a branch for the box, as a distribution over bins for the distance to each
/// side, and one for the classes. Its raw output is the box logits, [batch, cells, 4 × bins], and then the class
/// logits, [batch, cells, classes].
class V8Head : public Head {
 public:
  V8Head(const ModelConfig& config, const std::vector<HeadInput>& inputs);
  std::vector<Tensor> forward(const std::vector<Tensor>& features) override;
  RawOutput assemble(const std::vector<Tensor>& maps) const override;
  Tensor priors(const kernels::CellGrid& grid, at::Device device) const override;
  Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const override;

 private:
  using Branch = std::array<std::shared_ptr<Block>, 3>;
  Branch add_branch(const std::string& path, int inputs, int hidden, int outputs, double bias);

  std::vector<Branch> box_branches_;
  std::vector<Branch> class_branches_;
};

/// The distance to each side in cells, […, 4], from its distribution over bins, […, 4 × bins].
Tensor expected_sides(const Tensor& box_logits);

}  // namespace floret::nn
