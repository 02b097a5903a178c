#pragma once

#include <list>
#include <span>

#include "data/letterbox.hpp"
#include "infer/backend.hpp"
#include "infer/nms.hpp"
#include "nn/weights.hpp"

namespace floret {

/// An 8-bit BGR image, at its own size or already at that of `fit.content`, and its place in the input.
struct FittedImage {
  cv::Mat image;
  Letterbox fit;
};

/// The one way from images to boxes, for prediction and validation alike. One thread at a time may use it.
class Engine {
 public:
  /// `network` is in evaluation mode on the runtime's device. It must outlive the engine, and not change meanwhile.
  /// With `int8_ranges`, convolutions run in int8. `long_lived` makes it worth recording CUDA graphs.
  Engine(nn::Network& network, const Runtime& runtime, nn::ActivationRanges int8_ranges = {}, bool long_lived = false);

  /// The images share one input size. Boxes are in source pixels, and clipped to the image if `clip`.
  std::vector<std::vector<Detection>> predict(std::span<const FittedImage> images, const NmsOptions& nms,
                                              bool clip = true);

  /// Their packed RGB input, [batch, height, width, 3], valid until the next call.
  Tensor input_of(std::span<const FittedImage> images);

  const Runtime& runtime() const { return runtime_; }
  /// Such as "cpu, int8, tuned path, 2 threads".
  std::string describe() const;

 private:
  Backend& backend_for(cv::Size size);

  nn::Network& network_;
  Runtime runtime_;
  nn::ActivationRanges int8_ranges_;
  bool long_lived_;
  Tensor input_;
  std::list<std::pair<cv::Size, std::unique_ptr<Backend>>> backends_;  ///< The last used first
};

/// Whether the runtime has the CPU back end, which alone can run int8.
bool has_cpu_backend(const Runtime& runtime);

/// The weights' ranges if they are to be used: `precision` is auto and the runtime can. Warns if it cannot.
nn::ActivationRanges usable_int8_ranges(const nn::Weights& weights, const std::string& precision,
                                        const Runtime& runtime);

}  // namespace floret
