#pragma once

// What a network's modules are made from. This header exposes LibTorch.

#include <floret/activation.hpp>
#include <floret/tensor.hpp>

#include <torch/nn/module.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace floret {

namespace ops {
struct Epilogue;
}

namespace nn {

using TensorMap = std::map<std::string, Tensor>;

/// Tensor names follow upstream's, so that its checkpoints load unchanged.
class Module : public torch::nn::Module {
 public:
  /// Registers `child` under a path that may have dots, such as "m.0".
  template <class Child>
  std::shared_ptr<Child> adopt(const std::string& path, std::shared_ptr<Child> child) {
    adopt_module(path, child);
    return child;
  }

  template <class Child, class... Args>
  std::shared_ptr<Child> add(const std::string& path, Args&&... args) {
    return adopt(path, std::make_shared<Child>(std::forward<Args>(args)...));
  }

  /// Parameters and buffers by name. They are the live tensors.
  TensorMap state() const;

 private:
  void adopt_module(const std::string& path, const std::shared_ptr<torch::nn::Module>& child);
};

/// A module from one map to another.
class Block : public Module {
 public:
  /// `x` is channels-last, and must not be written to.
  virtual Tensor forward(const Tensor& x) = 0;

  /// Whether `forward` calls nothing but floret's operations and blocks, so that a plan can fuse what is inside.
  virtual bool is_traceable() const { return false; }

  /// Whether `forward` takes bf16 and fp16, as floret's operations do. If not, it gets fp32, like its parameters.
  virtual bool takes_half_precision() const { return is_traceable(); }

  /// Whether `forward` does the same in every training step with the same shapes, so that a CUDA graph can replay it.
  /// One that counts its calls, or draws random numbers on the host, does not.
  virtual bool is_replayable() const { return is_traceable(); }

  /// Calls `forward` as `is_traceable` and `takes_half_precision` ask. A block that is not traceable becomes one node
  /// of a plan that is being recorded.
  Tensor run(const Tensor& x);
};

class TraceableBlock : public Block {
 public:
  bool is_traceable() const override { return true; }
};

/// What the layer list asks of a block, an upsampler or an attention module.
struct BlockSpec {
  int inputs;   ///< Channels
  int outputs;  ///< The same as `inputs` for an upsampler or an attention module
  int repeats = 1;
  bool residual = false;
  int ema_groups = 0;
};

using BlockFactory = std::function<std::shared_ptr<Block>(const BlockSpec&)>;

struct ConvOptions {
  int groups = 1;  ///< It must divide the input and the output channels; as many as those makes it depthwise
  int dilation = 1;
  Activation activation = Activation::silu;
};

class BatchNorm;
class Convolution;

/// YOLO's `Conv`: a convolution, batch normalisation and an activation. Its padding keeps the map's size, or halves it
/// at stride 2.
class Conv : public TraceableBlock {
 public:
  Conv(int inputs, int outputs, int kernel = 1, int stride = 1, const ConvOptions& options = {});
  Tensor forward(const Tensor& x) override;
  /// For floret's own blocks, which add a residual or write into a concatenation in the same pass.
  Tensor forward_with(const Tensor& x, const ops::Epilogue& epilogue);

 private:
  std::shared_ptr<Convolution> conv_;
  std::shared_ptr<BatchNorm> bn_;
  Activation activation_;
};

}  // namespace nn
}  // namespace floret
