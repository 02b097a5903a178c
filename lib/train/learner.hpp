#pragma once

#include <floret/train.hpp>

#include "device/replayer.hpp"
#include "loss/detection_loss.hpp"
#include "train/optimiser.hpp"

namespace floret::training {

/// Packed 8-bit RGB images, then the loss's targets, all on the device.
using Batch = std::vector<Tensor>;

/// A network in training: what happens to one batch, and all the state that carries from one to the next.
class Learner {
 public:
  /// `options` has its defaults resolved. Make and use it on an OwnStream.
  Learner(const TrainOptions& options, std::shared_ptr<nn::Network> network, std::int64_t batches_per_epoch,
          const device::Runtime& runtime);
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  /// Does not wait for the device. Returns the gradient's norm if it took a step, else an undefined tensor.
  Tensor learn(const Batch& batch);

  /// Whether its steps are CUDA graphs.
  bool replays() const { return replayer_.records(); }
  std::int64_t iteration() const { return counters_.iteration; }
  const loss::DetectionLoss& loss() const { return *loss_; }
  nn::Network& average() const { return *average_; }

  // These wait for the device.

  std::vector<LossTerm> last_terms() const;
  /// The mean terms over this epoch's batches that had finite ones; NaN if none had.
  std::vector<LossTerm> epoch_terms() const;
  /// Empty if the last batch and the last step were finite, else what was not.
  std::string non_finite_part() const;
  int skipped_steps() const { return optimiser_.skipped_steps(); }

  /// A copy on the CPU.
  nn::TensorMap save() const;
  /// The averaged network's tensors, sharing those of `saved`.
  nn::TensorMap average_in(const nn::TensorMap& saved) const;
  void restore(const nn::TensorMap& saved);

 private:
  struct Counters {
    std::int64_t iteration = 0, steps = 0, unstepped_batches = 0;
  };

  void forward_and_backward(const Batch& batch);
  nn::TensorMap state() const;
  std::vector<LossTerm> named_terms(const Tensor& values) const;

  TrainOptions options_;
  std::int64_t batches_per_epoch_;
  device::Runtime runtime_;
  device::ExactGradientScope exact_gradients_;
  std::shared_ptr<nn::Network> network_, average_;
  std::unique_ptr<loss::DetectionLoss> loss_;
  Optimiser optimiser_;
  Tensor last_terms_, epoch_sums_, epoch_batches_;
  Counters counters_;
  device::Replayer replayer_;
};

}  // namespace floret::training
