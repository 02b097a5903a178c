#pragma once

#include "nn/model_config.hpp"
#include "nn/module.hpp"
#include "ops/assign_kernel.hpp"

namespace floret::nn {

/// What a head gives the loss.
struct RawOutput {
  ops::CellGrid grid;
  /// v8: box logits [batch, cells, 4 × bins], then class logits [batch, cells, classes].
  /// v5: for each level, [batch, cells × anchors, 5 + classes], with the anchors of a cell together.
  std::vector<Tensor> tensors;
};

/// Predictions in fp32, each [batch, predictions, …].
struct Decoded {
  Tensor boxes;       ///< Centre and size, in input pixels
  Tensor classes;     ///< Probabilities
  Tensor objectness;  ///< v5 only

  Tensor scores() const { return objectness.defined() ? classes * objectness : classes; }
};

struct HeadInput {
  int channels, stride;
};

class Head : public Module {
 public:
  explicit Head(const std::vector<HeadInput>& inputs);

  /// v8: each level's box logits, then each level's class logits. v5: each level's logits.
  virtual std::vector<Tensor> forward(const std::vector<Tensor>& features) = 0;
  virtual RawOutput assemble(const std::vector<Tensor>& maps) const = 0;

  /// Predictions are listed by level, then anchor, then cell.
  Decoded decode(const RawOutput& raw) const { return decode(raw, priors(raw.grid, raw.tensors[0].device())); }
  Decoded decode(const RawOutput& raw, const Tensor& all_priors) const { return decode_rows(rows(raw), all_priors); }
  /// A row for each prediction: its cell's point and stride, and for v5 its anchor.
  virtual Tensor priors(const ops::CellGrid& grid, at::Device device) const = 0;
  /// Decodes any choice of predictions, from their logits, [batch, n, …], and their priors, [n, …].
  virtual Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const = 0;

  const std::vector<int>& strides() const { return strides_; }

 private:
  virtual std::vector<Tensor> rows(const RawOutput& raw) const { return raw.tensors; }

  std::vector<int> strides_;
};

class HeadV8 : public Head {
 public:
  HeadV8(const ModelConfig& config, const std::vector<HeadInput>& inputs);
  std::vector<Tensor> forward(const std::vector<Tensor>& features) override;
  RawOutput assemble(const std::vector<Tensor>& maps) const override;
  Tensor priors(const ops::CellGrid& grid, at::Device device) const override;
  Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const override;

 private:
  using Branch = std::array<std::shared_ptr<Block>, 3>;
  Branch add_branch(const std::string& path, int inputs, int hidden, int outputs, double bias);

  std::vector<Branch> box_branches_, class_branches_;
};

class HeadV5 : public Head {
 public:
  HeadV5(const ModelConfig& config, const std::vector<HeadInput>& inputs);
  std::vector<Tensor> forward(const std::vector<Tensor>& features) override;
  RawOutput assemble(const std::vector<Tensor>& maps) const override;
  Tensor priors(const ops::CellGrid& grid, at::Device device) const override;
  Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const override;

 private:
  std::vector<Tensor> rows(const RawOutput& raw) const override;

  std::vector<std::shared_ptr<Convolution>> outputs_;
  Tensor anchors_;  ///< [levels, anchors, 2] in cells
};

ops::CellGrid cell_grid(int width, int height, const std::vector<int>& strides);

/// [cells, 3]: the x and y of each cell's point, in cells of its level, and the stride.
Tensor cell_points(const ops::CellGrid& grid, at::Device device);

/// The distance to each side in cells, […, 4], from its distribution over bins, […, 4 × bins].
Tensor expected_sides(const Tensor& box_logits);

/// The anchors fitted to COCO. A level that has none there gets those of stride 8, scaled.
Anchors default_anchors(const std::vector<int>& strides);

}  // namespace floret::nn
