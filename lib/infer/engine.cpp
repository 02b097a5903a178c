#include "infer/engine.hpp"

#include <ATen/Parallel.h>

#include "core/log.hpp"
#include "infer/aten_backend.hpp"
#include "infer/cpu/cpu_backend.hpp"
#include "infer/passes.hpp"

namespace floret {
namespace {

constexpr std::size_t cached_sizes = 16;

template <class Job>
void each_image(std::size_t count, const Job& job) {
  at::parallel_for(0, static_cast<std::int64_t>(count), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) job(i);
  });
}

}  // namespace

bool has_cpu_backend([[maybe_unused]] const Runtime& runtime) {
  if constexpr (cpu::is_built)
    return runtime.device.is_cpu() && runtime.path == Path::tuned && cpu::supports(runtime.type);
  return false;
}

nn::ActivationRanges usable_int8_ranges(const nn::Weights& weights, const std::string& precision,
                                        const Runtime& runtime) {
  if (weights.int8_ranges.empty() || precision != "auto") return {};
  if (has_cpu_backend(runtime)) return weights.int8_ranges;
  log_warning("int8 needs the CPU's tuned path in a build with oneDNN, so these weights run in floating point");
  return {};
}

Engine::Engine(nn::Network& network, const Runtime& runtime, nn::ActivationRanges int8_ranges, bool long_lived)
    : network_(network), runtime_(runtime), int8_ranges_(std::move(int8_ranges)), long_lived_(long_lived) {}

std::string Engine::describe() const {
  return runtime_.describe() + (int8_ranges_.empty() ? "" : ", int8 convolutions");
}

Backend& Engine::backend_for(cv::Size size) {
  const auto make = [&] {
    if (runtime_.path == Path::plain) return make_plain_backend(network_, runtime_);
    ops::Plan plan = trace_network(network_, size, runtime_.device);
    if constexpr (cpu::is_built) {
      if (has_cpu_backend(runtime_)) return cpu::make_backend(std::move(plan), network_, runtime_.type, int8_ranges_);
    }
    return make_aten_backend(std::move(plan), network_.head(), runtime_, long_lived_);
  };
  const auto found = std::ranges::find_if(backends_, [&](const auto& entry) { return entry.first == size; });
  if (found == backends_.end())
    backends_.emplace_front(size, make());
  else
    backends_.splice(backends_.begin(), backends_, found);
  if (backends_.size() > cached_sizes) backends_.pop_back();
  return *backends_.front().second;
}

Tensor Engine::input_of(std::span<const FittedImage> images) {
  const cv::Size size = images[0].fit.input;
  const std::int64_t image_bytes = 3 * size.area(), bytes = image_bytes * std::ssize(images);
  if (!input_.defined() || input_.numel() < bytes)
    input_ = at::empty(bytes, at::TensorOptions(at::kByte).pinned_memory(runtime_.device.is_cuda()));
  each_image(images.size(), [&, first = input_.data_ptr<std::uint8_t>()](auto i) {
    images[i].fit.apply(images[i].image, cv::Mat(size, CV_8UC3, first + i * image_bytes));
  });
  return input_.narrow(0, 0, bytes).view({-1, size.height, size.width, 3});
}

std::vector<std::vector<Detection>> Engine::predict(std::span<const FittedImage> images, const NmsOptions& nms,
                                                    bool clip) {
  const at::NoGradGuard no_gradient;
  const PathScope path(runtime_.path);
  const c10::DeviceGuard device(runtime_.device);
  const std::vector<Predictions> predictions = backend_for(images[0].fit.input).run(input_of(images), nms.confidence);

  std::vector<std::vector<Detection>> results(images.size());
  each_image(images.size(), [&](auto i) {
    const Tensor &boxes = predictions[i].boxes, &scores = predictions[i].scores;
    results[i] =
        suppress({boxes.data_ptr<float>(), scores.data_ptr<float>(), int(scores.size(0)), int(scores.size(1))}, nms);
    const Letterbox& fit = images[i].fit;
    const Box frame{0, 0, float(fit.source.width), float(fit.source.height)};
    for (Detection& detection : results[i]) {
      detection.box = fit.to_source(detection.box);
      if (clip) detection.box = clipped(detection.box, frame);
    }
    std::erase_if(results[i], [](const Detection& detection) { return detection.box.area() <= 0; });  // in the padding
  });
  return results;
}

}  // namespace floret
