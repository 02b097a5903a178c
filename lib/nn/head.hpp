#pragma once

#include <floret/model.hpp>

#include "kernels/assign.hpp"
#include "nn/module.hpp"
#include "plan/head_layout.hpp"

namespace floret::nn {

/// What a head gives its loss. Each head says what its tensors are.
struct RawOutput {
  kernels::CellGrid grid;
  std::vector<Tensor> tensors;
};

/// Predictions in fp32, each [batch, predictions, …].
struct Decoded {
  Tensor boxes;       ///< Centre and size, in input pixels
  Tensor classes;     ///< Probabilities
  Tensor objectness;  ///< Undefined if the head has none

  Tensor scores() const { return objectness.defined() ? classes * objectness : classes; }
};

struct HeadInput {
  int channels;
  int stride;
};

/// The last layer, which turns the neck's maps into predictions.
class Head : public Module {
 public:
  Head(const std::vector<HeadInput>& inputs, const plan::HeadLayout& layout);

  /// The maps that `layout` describes.
  virtual std::vector<Tensor> forward(const std::vector<Tensor>& features) = 0;
  virtual RawOutput assemble(const std::vector<Tensor>& maps) const = 0;

  /// Predictions are listed by level, then anchor, then cell.
  Decoded decode(const RawOutput& raw) const { return decode(raw, priors(raw.grid, raw.tensors[0].device())); }
  Decoded decode(const RawOutput& raw, const Tensor& all_priors) const { return decode_rows(rows(raw), all_priors); }
  /// A row for each prediction: its cell's point and stride, then the size of its anchor box if it has one.
  virtual Tensor priors(const kernels::CellGrid& grid, at::Device device) const = 0;
  /// Decodes any choice of predictions, from their logits, [batch, n, …], and their priors, [n, …].
  virtual Decoded decode_rows(const std::vector<Tensor>& logits, const Tensor& priors) const = 0;

  /// The anchor boxes that it takes when the model's settings give none.
  virtual Anchors default_anchors() const { return {}; }

  /// The sizes of its anchor boxes in cells, by level and then anchor. They are the network's own, which for imported
  /// weights need not be those of its config.
  virtual std::vector<std::array<float, 2>> anchor_sizes() const { return {}; }

  const std::vector<int>& strides() const { return strides_; }
  const plan::HeadLayout& layout() const { return layout_; }

 protected:
  kernels::CellGrid grid_of(const std::vector<Tensor>& maps) const;
  /// A map as [batch, rows, `columns`].
  static Tensor rows_of(const Tensor& map, std::int64_t columns);
  /// The initial biases make a level expect a few objects in an image of 640 px, which has this many cells.
  static double cells_at_640(int stride);

 private:
  /// The logits that decode_rows takes, for every prediction.
  virtual std::vector<Tensor> rows(const RawOutput& raw) const { return raw.tensors; }

  std::vector<int> strides_;
  plan::HeadLayout layout_;
};

kernels::CellGrid cell_grid(int width, int height, const std::vector<int>& strides);

/// [cells, 3]: the x and y of each cell's point, in cells of its level, and the stride.
Tensor cell_points(const kernels::CellGrid& grid, at::Device device);

}  // namespace floret::nn
