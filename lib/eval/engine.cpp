#include "eval/engine.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "device/replayer.hpp"
#include "eval/aten_backend.hpp"
#include "eval/cpu_backend.hpp"
#include "eval/gpu/gpu_backend.hpp"
#include "eval/plan_executor.hpp"
#include "runtime/cpu/executor.hpp"

namespace floret::eval {
namespace {

/// What a thread needs while it runs a back end.
class InferenceScope {
 public:
  InferenceScope(const device::Runtime& runtime, const device::StreamLease& lease)
      : path_(runtime.path), stream_(lease.stream()), paused_(device::pause_recording_on_first_use(runtime.device)) {}

 private:
  at::NoGradGuard no_gradient_;
  device::PathScope path_;
  c10::OptionalStreamGuard stream_;
  std::unique_lock<std::recursive_mutex> paused_;
};

}  // namespace

nn::ActivationRanges usable_int8_ranges(const nn::Weights& weights, const std::string& precision,
                                        const device::Runtime& runtime) {
  if (weights.int8_ranges.empty() || precision != "auto") return {};
  if (has_cpu_backend(runtime)) return runtime::cpu::usable_int8_ranges(weights.int8_ranges, instruction_set());
  log_warning("int8 needs the CPU's tuned path, so these weights run in floating point");
  return {};
}

Engine::Engine(nn::Network& network, const device::Runtime& runtime, nn::ActivationRanges int8_ranges, bool long_lived)
    : network_(network), runtime_(runtime), int8_ranges_(std::move(int8_ranges)), lease_(runtime.device) {
  runtime_.graphs = runtime.graphs && runtime.path == device::Path::tuned && long_lived;
  if (lease_.stream())
    device::order_after(*lease_.stream(), device::current_stream(runtime.device));  // which made the weights
}

std::string Engine::describe() const {
  if (!has_cpu_backend(runtime_)) return runtime_.describe();
  return runtime_.describe() + runtime::cpu::describe_kernels(instruction_set(), !int8_ranges_.empty());
}

std::size_t Engine::largest_batch() const {
  constexpr std::size_t on_gpu = 16;
  return runtime_.device.is_cpu() ? 1 : on_gpu;
}

Backend& Engine::backend_for(cv::Size size) {
  const auto make = [&]() -> std::unique_ptr<Backend> {
    if (runtime_.path == device::Path::plain) return make_plain_backend(network_, runtime_);
    ops::RecordedPlan plan = trace_network(network_, size, runtime_.device);
    if (runtime_.device.is_cuda()) return gpu::make_backend(std::move(plan), network_.head(), runtime_);
    if (has_cpu_backend(runtime_))
      return make_cpu_backend(std::move(plan), network_.head(), runtime_.type, int8_ranges_, *packed_weights_);
    return make_aten_backend(std::move(plan), network_.head(), runtime_);
  };
  return backends_.find_or_make(size, make);
}

Agreement Engine::agreement_on(const FittedImage& image) {
  const InferenceScope scope(runtime_, lease_);
  return compare_with_plain(backend_for(image.fit.input), network_, runtime_, image);
}

void Engine::end_trial(const FittedImage& image) {
  runtime_.on_trial = false;
  std::string fault;
  try {
    const Agreement agreement = agreement_on(image);
    if (agreement.holds()) return;
    fault = fmt::format("its boxes differ from LibTorch's by {:.2g}, where rounding explains {:.2g}", agreement.error,
                        agreement.limit);
  } catch (const std::exception& error) {
    fault = cause_of(error);
  }
  log_warning(
      fmt::format("taking the plain path, since the tuned one failed on the first image: {}. 'floret "
                  "check-device' tells more",
                  fault));
  backends_.clear();
  runtime_ = runtime_.eager();
}

std::vector<std::vector<Detection>> Engine::detect(std::span<const FittedImage> images,
                                                   const runtime::NmsOptions& nms) {
  if (runtime_.on_trial) end_trial(images[0]);
  const InferenceScope scope(runtime_, lease_);
  return backend_for(images[0].fit.input).detect(images, nms);
}

}  // namespace floret::eval
