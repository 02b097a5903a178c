#include "train/schedule.hpp"

#include <cmath>

namespace floret::training {

StepRates rates_at(const TrainOptions& options, std::int64_t batches_per_epoch, std::int64_t iteration) {
  const OptimiserOptions& sgd = options.optimiser;
  const std::int64_t epoch = iteration / batches_per_epoch;
  const double lr = sgd.lr * std::lerp(1.0, sgd.final_lr_share, static_cast<double>(epoch) / options.epochs);
  const double warmup = std::max<double>(std::nearbyint(sgd.warmup_epochs * batches_per_epoch), sgd.warmup_min_steps);
  const double warmth = iteration < warmup ? iteration / warmup : 1;
  const auto accumulated = [&](double share) {
    const double batches = std::lerp(1.0, static_cast<double>(sgd.nominal_batch) / options.batch, share);
    return std::max(static_cast<int>(std::nearbyint(batches)), 1);
  };
  return {.lr = lr * warmth,
          .bias_lr = std::lerp(sgd.warmup_bias_lr, lr, warmth),
          .momentum = std::lerp(sgd.warmup_momentum, sgd.momentum, warmth),
          .weight_decay = sgd.weight_decay * options.batch * accumulated(1) / sgd.nominal_batch,
          .accumulate = accumulated(warmth)};
}

}  // namespace floret::training
