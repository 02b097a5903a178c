#pragma once

#include "nn/module.hpp"
#include "ops/concatenation.hpp"

namespace floret::nn {

/// Makes the attention module of a bottleneck with that many channels. May be empty.
using MakeAttention = std::function<std::shared_ptr<Block>(int channels)>;

/// The WED-YOLO paper does not say where EMA goes. Before the residual sum, it keeps each pretrained name and skip
/// path.
class Bottleneck : public TraceableBlock {
 public:
  Bottleneck(int channels, int first_kernel, bool residual, const MakeAttention& attention);
  Tensor forward(const Tensor& x) override { return forward_into(x, nullptr, 0); }
  /// Writes its result at channel `first` of `joined`, if that is given and it has no attention.
  Tensor forward_into(const Tensor& x, ops::Concatenation* joined, std::int64_t first);

 private:
  std::shared_ptr<Conv> cv1_, cv2_;
  std::shared_ptr<Block> attention_;
  bool residual_;
};

class C2f : public TraceableBlock {
 public:
  C2f(const BlockSpec& spec, const MakeAttention& attention);
  Tensor forward(const Tensor& x) override;

 private:
  std::shared_ptr<Conv> cv1_, cv2_;
  std::vector<std::shared_ptr<Bottleneck>> bottlenecks_;
  int half_;
};

class C3 : public TraceableBlock {
 public:
  C3(const BlockSpec& spec, const MakeAttention& attention);
  Tensor forward(const Tensor& x) override;

 private:
  std::shared_ptr<Conv> cv1_, cv2_, cv3_;
  std::vector<std::shared_ptr<Bottleneck>> bottlenecks_;
  int half_;
};

/// Some Ultralytics releases, 8.4.25 among them, build it without the first SiLU.
class Sppf : public TraceableBlock {
 public:
  static constexpr int pools = 3;
  static constexpr int pool_size = 5;

  Sppf(int inputs, int outputs, Activation first_activation);
  Tensor forward(const Tensor& x) override;

 private:
  std::shared_ptr<Block> cv1_, cv2_;
};

}  // namespace floret::nn
