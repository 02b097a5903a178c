#pragma once

#include <floret/train_options.hpp>

namespace floret::training {

struct StepRates {
  double lr, bias_lr, momentum, weight_decay;
  int accumulate;  ///< Batches whose gradients make one step
};

/// An iteration is one batch, counted from the start of the run.
StepRates rates_at(const TrainOptions& options, std::int64_t batches_per_epoch, std::int64_t iteration);

}  // namespace floret::training
