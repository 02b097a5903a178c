#pragma once

#include <functional>
#include <list>
#include <memory>

#include "runtime/backend.hpp"

namespace floret::runtime {

/// The one way from images of any size to boxes. One thread at a time may use it.
class Engine {
 public:
  virtual ~Engine() = default;

  /// The images share one input size. Boxes are in source pixels, and clipped to the image if `clip`.
  std::vector<std::vector<Detection>> predict(std::span<const FittedImage> images, const NmsOptions& nms,
                                              bool clip = true);

  /// Such as "cpu, fp32, tuned path, 2 threads, avx2".
  virtual std::string describe() const = 0;
  /// The most images that are worth giving it at once.
  virtual std::size_t largest_batch() const { return 1; }

 private:
  /// As Backend::detect, for any size.
  virtual std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images, const NmsOptions& nms) = 0;
};

/// The back ends of the input sizes that were used last.
class BackendCache {
 public:
  Backend& find_or_make(cv::Size size, const std::function<std::unique_ptr<Backend>()>& make);
  void clear() { backends_.clear(); }

 private:
  std::list<std::pair<cv::Size, std::unique_ptr<Backend>>> backends_;  ///< The last used first
};

}  // namespace floret::runtime
