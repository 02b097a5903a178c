#pragma once

#include <opencv2/core/types.hpp>

#include "nn/network.hpp"
#include "nn/tensor_file.hpp"
#include "plan/model.hpp"

namespace floret::nn {

using plan::ActivationRanges;

/// All that is needed to run a trained model.
struct Weights {
  ModelConfig model;
  std::vector<std::string> names;
  cv::Size input_size{640, 640};
  double confidence = 0.25;  ///< The score above which a detection is reported
  TensorMap tensors;
  ActivationRanges int8_ranges;  ///< Empty unless the model is calibrated for int8
  std::optional<double> iou;     ///< The limit for suppression, if training chose one

  /// Reads a floret .safetensors file, or an Ultralytics or YOLOv5 .pt file, whatever its extension.
  static Weights read(const fs::path& file);
  /// The file carries the network's plan. With int8 ranges, it holds the convolutions' weights in int8.
  void write(const fs::path& file) const;
  /// That file's bytes. `spare` is a network of this model on the CPU, whose tensors it overwrites.
  std::string serialised(Network& spare) const;

  /// In evaluation mode.
  std::shared_ptr<Network> build(at::Device device = at::kCPU) const;
};

/// Copies each tensor of `source` that has the role and shape of one in `target`. Returns the share of the target's
/// parameters that it filled. Anchors stay as the target's config has them.
double transfer(const Network& source, Network& target);

}  // namespace floret::nn
