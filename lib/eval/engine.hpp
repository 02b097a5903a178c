#pragma once

#include "device/streams.hpp"
#include "eval/agreement.hpp"
#include "nn/weights.hpp"
#include "runtime/cpu/packed_weights.hpp"
#include "runtime/engine.hpp"

namespace floret::eval {

/// The engine for any of LibTorch's devices and paths, for prediction and validation alike.
class Engine : public runtime::Engine {
 public:
  /// `network` is in evaluation mode on the runtime's device. It must outlive the engine, and not change meanwhile.
  /// With `int8_ranges`, convolutions run in int8. Only a `long_lived` engine finds CUDA graphs worth recording.
  Engine(nn::Network& network, const device::Runtime& runtime, nn::ActivationRanges int8_ranges = {},
         bool long_lived = false);

  /// How well this engine's boxes in that image agree with the plain network's.
  Agreement agreement_on(const FittedImage& image);

  const device::Runtime& runtime() const { return runtime_; }
  std::string describe() const override;
  std::size_t largest_batch() const override;

 private:
  /// A path that is on trial is first compared with the plain one, which replaces it, with a warning, if they differ.
  std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images,
                                             const runtime::NmsOptions& nms) override;
  Backend& backend_for(cv::Size size);
  void end_trial(const FittedImage& image);

  nn::Network& network_;
  device::Runtime runtime_;
  nn::ActivationRanges int8_ranges_;
  device::StreamLease lease_;
  std::unique_ptr<runtime::cpu::WeightCache> packed_weights_ = std::make_unique<runtime::cpu::WeightCache>();
  runtime::BackendCache backends_;
};

/// The weights' ranges if they are to be used: `precision` is auto and the runtime can. Warns if it cannot.
nn::ActivationRanges usable_int8_ranges(const nn::Weights& weights, const std::string& precision,
                                        const device::Runtime& runtime);

}  // namespace floret::eval
