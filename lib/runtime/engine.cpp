#include "runtime/engine.hpp"

#include <algorithm>

namespace floret::runtime {

std::vector<std::vector<Detection>> Engine::predict(std::span<const FittedImage> images, const NmsOptions& nms,
                                                    bool clip) {
  std::vector<std::vector<Detection>> results = detect(images, nms);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const image::Letterbox& fit = images[i].fit;
    const Box frame{0, 0, float(fit.source.width), float(fit.source.height)};
    for (Detection& detection : results[i]) {
      detection.box = fit.to_source(detection.box);
      if (clip) detection.box = clipped(detection.box, frame);
    }
    std::erase_if(results[i], [](const Detection& detection) { return detection.box.area() <= 0; });  // in the padding
  }
  return results;
}

Backend& BackendCache::find_or_make(cv::Size size, const std::function<std::unique_ptr<Backend>()>& make) {
  constexpr std::size_t cached_sizes = 16;
  const auto found = std::ranges::find_if(backends_, [&](const auto& entry) { return entry.first == size; });
  if (found == backends_.end())
    backends_.emplace_front(size, make());
  else
    backends_.splice(backends_.begin(), backends_, found);
  if (backends_.size() > cached_sizes) backends_.pop_back();
  return *backends_.front().second;
}

}  // namespace floret::runtime
