#pragma once

#include <optional>

#include "nn/module.hpp"

namespace floret::nn {

/// While it lives, the random numbers that a program's own modules and box losses draw on this thread depend only on
/// the run's seed and the step. So a run with dropout repeats, and resumes, whatever other threads draw.
class StepSeed {
 public:
  /// `gpu` is a device whose generator is seeded too. A step that is being recorded must not name one.
  StepSeed(std::uint64_t seed, std::int64_t step, std::optional<at::Device> gpu);
  StepSeed(const StepSeed&) = delete;
  StepSeed& operator=(const StepSeed&) = delete;
  ~StepSeed();

  /// Hold it while such code runs. LibTorch has one generator for the process, so other threads' holders wait. It is
  /// null outside a step.
  [[nodiscard]] static std::unique_ptr<SeedScope> next_draws();

 private:
  std::uint64_t seed_;
  std::int64_t step_;
  std::optional<at::Device> gpu_;
  int calls_ = 0;
};

}  // namespace floret::nn
