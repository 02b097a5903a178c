#pragma once

#include "device/replayer.hpp"
#include "nn/network.hpp"
#include "ops/side_conv.hpp"
#include "train/schedule.hpp"

namespace floret::training {

/// SGD or Muon, and the weight average over flat buffers, so that a step is a few kernels whatever the model. It never
/// waits for the device: a step whose gradient is not finite is skipped there.
class Optimiser {
 public:
  /// Moves both networks to `device`, and makes their tensors views of its buffers. `average` becomes a copy of
  /// `network`.
  Optimiser(const OptimiserOptions& options, nn::Network& network, nn::Network& average,
            const device::Runtime& runtime);
  Optimiser(const Optimiser&) = delete;
  Optimiser& operator=(const Optimiser&) = delete;

  /// Runs a forward pass that returns a loss, and adds its gradient.
  void accumulate(const std::function<Tensor()>& forward);
  void clear_gradient() { gradient_.zero_(); }
  /// `number` counts from 1. Returns the gradient's norm before clipping.
  Tensor step(const StepRates& rates, std::int64_t number);

  /// How many steps in a row were skipped, not counting those that only lowered the fp16 loss scale. Waits for the
  /// device.
  int skipped_steps() const { return skipped_.item<int>(); }

  /// Everything that a checkpoint needs of both networks and of this, by name. They are the live tensors.
  const nn::TensorMap& state() const { return state_; }

 private:
  void add_gradients(const std::vector<Tensor>& found);
  void adapt_loss_scale(const Tensor& is_finite);

  OptimiserOptions options_;
  device::Runtime runtime_;
  bool scales_loss_;
  /// Muon's weights, other decayed weights, then normalisation weights, then biases, then statistics and all that is
  /// not trained.
  Tensor values_, average_;
  Tensor gradient_, momentum_;  ///< For the first four of those
  std::vector<Tensor> stacks_;  ///< Views of the gradient: Muon's matrices, by shape
  device::Replayer muon_replayer_;
  Tensor rounded_;             ///< On the tuned GPU path: the values in the number format of the maps
  ops::ParameterTable views_;  ///< Of those and of the gradient
  std::int64_t orthogonal_end_ = 0, decayed_end_ = 0, weights_end_ = 0;
  std::vector<Tensor> parameters_, gradients_;
  Tensor loss_scale_, finite_run_, skipped_;
  nn::TensorMap state_;
};

}  // namespace floret::training
