#include "check/measurement.hpp"

#include "core/log.hpp"
#include "device/streams.hpp"

namespace floret::check {
namespace {

struct TrialResult {
  std::vector<Tensor> tensors;
  double ms = 0;
};

TrialResult run_trial(const device::Runtime& runtime, const std::function<Trial(const device::Runtime&)>& set_up,
                      bool timed) {
  const device::PathScope path(runtime.path);
  const Trial trial = set_up(runtime);
  TrialResult result{trial()};
  for (Tensor& tensor : result.tensors) tensor = tensor.detach().to(at::kCPU, at::kDouble, false, /*copy=*/true);
  if (timed) result.ms = milliseconds(runtime.device, trial);
  return result;
}

}  // namespace

double relative_error(const Tensor& got, const Tensor& truth) {
  if (got.sizes() != truth.sizes()) return INFINITY;
  const Tensor exact = truth.cpu().to(at::kDouble);
  const double difference = (got.cpu().to(at::kDouble) - exact).norm().item<double>();
  if (!std::isfinite(difference)) return INFINITY;
  return difference == 0 ? 0 : difference / exact.norm().item<double>();
}

double milliseconds(at::Device device, const std::function<void()>& work) {
  constexpr int most_timings = 10;
  constexpr double enough_seconds = 0.1;
  const auto wait = [&] {
    if (device.is_cuda()) device::current_stream(device).synchronize();
  };
  wait();
  double least = INFINITY;
  const Stopwatch all;
  for (int i = 0; i < most_timings && all.seconds() < enough_seconds; ++i) {
    const Stopwatch one;
    work();
    wait();
    least = std::min(least, 1e3 * one.seconds());
  }
  return least;
}

Measurement against_plain(const device::Runtime& runtime, double least_limit,
                          const std::function<Trial(const device::Runtime&)>& set_up) {
  const TrialResult plain = run_trial(runtime.eager(), set_up, true);
  const TrialResult truth =
      runtime.type == at::kFloat ? plain : run_trial({runtime.device, at::kFloat, device::Path::plain}, set_up, false);
  const TrialResult tried = run_trial(runtime, set_up, true);

  eval::Agreement worst{0, least_limit};
  for (std::size_t i = 0; i < truth.tensors.size(); ++i) {
    const double plain_error = relative_error(plain.tensors[i], truth.tensors[i]);
    const eval::Agreement one{relative_error(tried.tensors[i], truth.tensors[i]),
                              eval::limit_beside(plain_error, least_limit)};
    if (one.error / one.limit > worst.error / worst.limit) worst = one;
  }
  return {worst, tried.ms, plain.ms};
}

}  // namespace floret::check
