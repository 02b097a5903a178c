#pragma once

#include <span>

#include "nn/head.hpp"
#include "runtime/backend.hpp"

namespace floret::eval {

using runtime::Backend;
using runtime::FittedImage;

/// One image's predictions, packed in fp32 on the CPU: centres and sizes [n, 4], and scores [n, classes].
struct Predictions {
  Tensor boxes, scores;
};

/// A back end that letterboxes and suppresses on the host.
class HostBackend : public Backend {
 public:
  std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images, const runtime::NmsOptions& nms) final;

  /// Takes packed 8-bit RGB on the host, [batch, height, width, 3]. It may leave out predictions that have no score
  /// above `threshold`. The results are valid until the next call.
  virtual std::vector<Predictions> run(const Tensor& rgb, double threshold) = 0;

 private:
  Tensor input_;
};

/// The images' input as packed 8-bit RGB, [batch, height, width, 3]. It is written to `reused` if that has the shape.
Tensor letterboxed(std::span<const FittedImage> images, Tensor reused = {});

/// Calls `job` with each index, on LibTorch's threads.
void each_image(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace floret::eval
