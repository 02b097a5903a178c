#pragma once

#include "eval/cpu/primitives.hpp"

namespace floret::eval::cpu {

/// A run of stride-1 convolutions, evaluated only where some cells' results need it. Each position is computed once, so
/// even with every cell asked for it does no more arithmetic than the dense form.
class SparseBranch {
 public:
  /// `input` is dense, and has its address.
  SparseBranch(const std::vector<plan::Node>& convs, const MapView& input);

  /// The last convolution's fp32 result at each cell, [cells, channels].
  Tensor run(const std::vector<int>& cells);

 private:
  static constexpr int block_rows = 40;

  /// A convolution as a product of blocks of gathered patches with its weights.
  struct Stage {
    int radius;
    Kernel kernel;
    MapView patches, block;
    std::vector<int> cells;       ///< Where it is needed
    std::vector<int> row_of;      ///< By cell: the row of `rows`, or -1
    std::vector<std::byte> rows;  ///< Its results there
  };

  template <class Visit>
  void each_neighbour(int cell, int radius, const Visit& visit) const;
  void evaluate(Stage& stage, const Stage* before);

  MapView input_;
  std::vector<Stage> stages_;
  std::vector<std::byte> patches_;
};

}  // namespace floret::eval::cpu
