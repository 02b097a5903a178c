#pragma once

#include "nn/module.hpp"

namespace floret::nn {

/// The convolutional block attention module as its authors define it (Woo et al., 2018). Ultralytics' class of that
/// name is another design.
class Cbam : public TraceableBlock {
 public:
  explicit Cbam(int channels);
  Tensor forward(const Tensor& x) override;

 private:
  class Linear;

  Tensor attend(const Tensor& x);

  std::shared_ptr<Linear> squeeze_, expand_;
  std::shared_ptr<Convolution> spatial_;
  std::shared_ptr<BatchNorm> spatial_norm_;
};

}  // namespace floret::nn
