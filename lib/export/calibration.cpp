#include "export/calibration.hpp"

#include "core/log.hpp"
#include "eval/plan_executor.hpp"
#include "image/image.hpp"

namespace floret::exporting {

nn::ActivationRanges measure_ranges(const nn::Weights& weights, const std::vector<fs::path>& images) {
  const at::NoGradGuard no_gradient;
  const device::PathScope path(device::Path::tuned);
  const auto network = weights.build();
  ops::RecordedPlan plan = eval::trace_network(*network, weights.input_size, at::kCPU);
  plan.load(at::kCPU, at::kFloat);
  nn::ActivationRanges ranges;
  Progress progress("calibrating", images.size(), "images");
  for (const fs::path& file : images) {
    const cv::Mat image = image::read_image(file);
    const eval::FittedImage fitted{image, image::fit_letterbox(image.size(), weights.input_size, true)};
    nn::ActivationRanges seen;  // values that share a name, such as a map and its halves, share a range
    eval::run_plan(plan, ops::input_from_bytes(eval::letterboxed({&fitted, 1}), at::kFloat),
                   [&](int value, const Tensor& map) {
                     const auto [low, high] = at::aminmax(ops::to_nhwc(map));
                     auto& range = seen[plan.values[value].name];
                     range = {std::min(range[0], low.item<float>()), std::max(range[1], high.item<float>())};
                   });
    for (const auto& [name, range] : seen)
      for (const int end : {0, 1}) ranges[name][end] += range[end] / images.size();
    progress.advance();
  }
  return ranges;
}

}  // namespace floret::exporting
