#pragma once

#include "nn/module.hpp"

namespace floret::nn {

/// The convolutional block attention module as its authors define it (Woo et al., 2018). Ultralytics' class of that
/// name is another design.
class Cbam : public Block {
 public:
  explicit Cbam(int channels);
  Tensor forward(const Tensor& x) override;
  bool takes_half_precision() const override { return true; }
  bool is_replayable() const override { return true; }

 private:
  class Linear;
  std::shared_ptr<Block> squeeze_, expand_, spatial_;
  std::shared_ptr<BatchNorm> spatial_norm_;
};

}  // namespace floret::nn
