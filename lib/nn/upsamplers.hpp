#pragma once

#include "nn/module.hpp"

namespace floret::nn {

class NearestUpsample : public TraceableBlock {
 public:
  Tensor forward(const Tensor& x) override { return ops::upsample_nearest(x); }
};

/// DySample (Liu et al., 2023) in its "lp" form with four groups and a static scope. It starts as bilinear upsampling.
class DySample : public TraceableBlock {
 public:
  explicit DySample(int channels);
  Tensor forward(const Tensor& x) override;

 private:
  std::shared_ptr<Convolution> offset_;
  Tensor initial_offsets_;
};

}  // namespace floret::nn
