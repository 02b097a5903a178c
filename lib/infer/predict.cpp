#include "infer/predict.hpp"

#include <ATen/Parallel.h>

namespace floret {

std::vector<std::vector<Detection>> predict(nn::Network& network, const Runtime& runtime,
                                            std::span<const FittedImage> images, const NmsOptions& nms, bool clip) {
  const at::NoGradGuard no_gradient;
  const PathScope path(runtime.path);
  const auto each_image = [&](const auto& job) {
    at::parallel_for(0, std::ssize(images), 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) job(i);
    });
  };

  const cv::Size size = images[0].fit.input;
  const Tensor rgb = at::empty({std::ssize(images), size.height, size.width, 3},
                               at::TensorOptions(at::kByte).pinned_memory(runtime.device.is_cuda()));
  each_image([&](auto i) {
    images[i].fit.apply(images[i].image, cv::Mat(size, CV_8UC3, rgb.data_ptr<std::uint8_t>() + i * rgb.stride(0)));
  });

  const Tensor input = ops::input_from_bytes(rgb.to(runtime.device, at::kByte, /*non_blocking=*/true), runtime.type);
  const nn::Decoded decoded = network.head().decode(network.forward(input));
  const Tensor boxes = decoded.boxes.contiguous().cpu();
  const Tensor scores =
      (decoded.objectness.defined() ? decoded.classes * decoded.objectness : decoded.classes).contiguous().cpu();

  std::vector<std::vector<Detection>> results(images.size());
  each_image([&](auto i) {
    results[i] = suppress({boxes.data_ptr<float>() + i * boxes.stride(0),
                           scores.data_ptr<float>() + i * scores.stride(0), int(scores.size(1)), int(scores.size(2))},
                          nms);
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
