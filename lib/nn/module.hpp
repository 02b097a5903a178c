#pragma once

#include <floret/module.hpp>

#include <mutex>

#include "ops/batch_norm.hpp"
#include "ops/ops.hpp"

namespace floret::nn {

/// Throws InputError, naming what differs, unless both have the same names and shapes.
void copy_exactly(const TensorMap& from, const TensorMap& into);
/// Packed copies. Tensors that are views of one buffer on a GPU share one download.
TensorMap copied_to_cpu(const TensorMap& tensors);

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
  Convolution(int inputs, int outputs, int kernel, int stride, bool biased, int groups = 1, int dilation = 1);
  Tensor forward(const Tensor& x) override;

  Tensor weight;
  Tensor bias;

 private:
  plan::ConvGeometry geometry_;
};

class BatchNorm : public Module {
 public:
  BatchNorm(int channels, double eps, double momentum);
  Tensor forward(const Tensor& x, Activation activation, const ops::Epilogue& epilogue = {});
  std::array<Tensor, 2> folded() const { return ops::folded(state_); }

 private:
  ops::BatchNormState state_;
};

/// Of the normalisation in a Conv, as upstream sets them.
inline constexpr double conv_norm_eps = 1e-3;
inline constexpr double conv_norm_momentum = 0.03;

/// Uniform in ±1/√fan_in, which is LibTorch's default for convolutions and linear layers.
Tensor initial_weights(at::IntArrayRef shape, int fan_in);

}  // namespace floret::nn
