#include "eval/backend.hpp"

#include <ATen/Parallel.h>

namespace floret::eval {

std::vector<std::vector<Detection>> HostBackend::detect(std::span<const FittedImage> images,
                                                        const runtime::NmsOptions& nms) {
  input_ = letterboxed(images, input_);
  const std::vector<Predictions> predictions = run(input_, nms.confidence);
  std::vector<std::vector<Detection>> results(images.size());
  each_image(images.size(), [&](std::size_t i) {
    const auto& [boxes, scores] = predictions[i];
    results[i] = runtime::suppress(
        {boxes.data_ptr<float>(), scores.data_ptr<float>(), int(scores.size(0)), int(scores.size(1))}, nms);
  });
  return results;
}

Tensor letterboxed(std::span<const FittedImage> images, Tensor reused) {
  const cv::Size size = images[0].fit.input;
  const std::array<std::int64_t, 4> shape{std::ssize(images), size.height, size.width, 3};
  Tensor rgb =
      reused.defined() && reused.sizes() == at::IntArrayRef(shape) ? std::move(reused) : at::empty(shape, at::kByte);
  each_image(images.size(), [&](std::size_t i) {
    images[i].fit.apply(images[i].image, cv::Mat(size, CV_8UC3, rgb.data_ptr<std::uint8_t>() + i * rgb.stride(0)));
  });
  return rgb;
}

void each_image(std::size_t count, const std::function<void(std::size_t)>& job) {
  at::parallel_for(0, static_cast<std::int64_t>(count), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) job(i);
  });
}

}  // namespace floret::eval
