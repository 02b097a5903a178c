#pragma once

#include <list>

#include "device/streams.hpp"
#include "eval/agreement.hpp"
#include "nn/weights.hpp"

namespace floret::eval {

/// The one way from images to boxes, for prediction and validation alike. One thread at a time may use it.
class Engine {
 public:
  /// `network` is in evaluation mode on the runtime's device. It must outlive the engine, and not change meanwhile.
  /// With `int8_ranges`, convolutions run in int8. Only a `long_lived` engine finds CUDA graphs worth recording.
  Engine(nn::Network& network, const device::Runtime& runtime, nn::ActivationRanges int8_ranges = {},
         bool long_lived = false);

  /// The images share one input size. Boxes are in source pixels, and clipped to the image if `clip`. A path that is on
  /// trial is first compared with the plain one, which replaces it, with a warning, if they differ.
  std::vector<std::vector<Detection>> predict(std::span<const FittedImage> images, const runtime::NmsOptions& nms,
                                              bool clip = true);

  /// How well this engine's boxes in that image agree with the plain network's.
  Agreement agreement_on(const FittedImage& image);

  const device::Runtime& runtime() const { return runtime_; }
  /// Such as "cpu, int8, tuned path, 2 threads".
  std::string describe() const;

 private:
  Backend& backend_for(cv::Size size);
  void end_trial(const FittedImage& image);

  nn::Network& network_;
  device::Runtime runtime_;
  nn::ActivationRanges int8_ranges_;
  device::StreamLease lease_;
  std::list<std::pair<cv::Size, std::unique_ptr<Backend>>> backends_;  ///< The last used first
};

/// Whether the runtime has the CPU back end, which alone can run int8.
bool has_cpu_backend(const device::Runtime& runtime);

/// The weights' ranges if they are to be used: `precision` is auto and the runtime can. Warns if it cannot.
nn::ActivationRanges usable_int8_ranges(const nn::Weights& weights, const std::string& precision,
                                        const device::Runtime& runtime);

}  // namespace floret::eval
