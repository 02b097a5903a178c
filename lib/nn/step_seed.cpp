#include "nn/step_seed.hpp"

#include <fmt/format.h>

namespace floret::nn {
namespace {

thread_local StepSeed* active_step = nullptr;

}  // namespace

StepSeed::StepSeed(std::uint64_t seed, std::int64_t step, std::optional<at::Device> gpu)
    : seed_(seed), step_(step), gpu_(gpu) {
  active_step = this;
}

StepSeed::~StepSeed() { active_step = nullptr; }

std::unique_ptr<SeedScope> StepSeed::next_draws() {
  if (!active_step) return nullptr;
  StepSeed& step = *active_step;
  auto scope = std::make_unique<SeedScope>(step.seed_, fmt::format("step {}, call {}", step.step_, step.calls_));
  ++step.calls_;
  if (step.gpu_) {
    at::Generator generator = at::globalContext().defaultGenerator(*step.gpu_);
    generator.set_current_seed(at::empty({}, at::kLong).random_().item<std::int64_t>());
  }
  return scope;
}

}  // namespace floret::nn
