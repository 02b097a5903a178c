#pragma once

#include <torch/nn/module.h>

#include <map>
#include <mutex>

#include "ops/batch_norm.hpp"
#include "ops/ops.hpp"

namespace floret::nn {

using TensorMap = std::map<std::string, Tensor>;

/// Throws InputError, naming what differs, unless both have the same names and shapes.
void copy_exactly(const TensorMap& from, const TensorMap& into);
/// Packed copies. Tensors that are views of one buffer on a GPU share one download.
TensorMap copied_to_cpu(const TensorMap& tensors);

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

/// While it lives, new modules draw their weights from a stream that only `seed` and `name` decide, so that a layer
/// starts the same in every model that has it. LibTorch's global generator is put back afterwards.
class SeedScope {
 public:
  SeedScope(std::uint64_t seed, const std::string& name);
  /// Branches off the current stream without advancing it.
  explicit SeedScope(const std::string& name);
  SeedScope(const SeedScope&) = delete;
  SeedScope& operator=(const SeedScope&) = delete;
  ~SeedScope();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  Tensor outer_state_;
};

/// A convolution alone. Its padding keeps the size, or halves it at stride 2.
class Convolution : public TraceableBlock {
 public:
  Convolution(int inputs, int outputs, int kernel, int stride, bool biased);
  Tensor forward(const Tensor& x) override;

  Tensor weight, bias;

 private:
  int stride_;
};

class BatchNorm : public Module {
 public:
  BatchNorm(int channels, double eps, double momentum);
  Tensor forward(const Tensor& x, bool silu, const ops::Sequel& sequel = {});

 private:
  ops::BatchNormState state_;
};

inline constexpr double conv_norm_eps = 1e-3;

/// Convolution, batch normalisation and SiLU.
class Conv : public TraceableBlock {
 public:
  Conv(int inputs, int outputs, int kernel = 1, int stride = 1, bool silu = true);
  Tensor forward(const Tensor& x) override { return forward_then(x, {}); }
  Tensor forward_then(const Tensor& x, const ops::Sequel& sequel);

 private:
  std::shared_ptr<Convolution> conv_;
  std::shared_ptr<BatchNorm> bn_;
  bool silu_;
};

/// Uniform in ±1/√fan_in, which is LibTorch's default for convolutions and linear layers.
Tensor initial_weights(at::IntArrayRef shape, int fan_in);

}  // namespace floret::nn
