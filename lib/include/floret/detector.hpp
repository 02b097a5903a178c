#pragma once

#include <opencv2/core/mat.hpp>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "floret/detection.hpp"
#include "floret/error.hpp"

namespace floret {

struct DetectorOptions {
  std::string device = "auto";         ///< "cpu", "cuda" or "cuda:N"
  std::string precision = "auto";      ///< "fp32", "bf16" or "fp16"
  std::optional<double> confidence;    ///< By default the one in the weights: where F1 peaked in validation
  std::optional<double> iou;           ///< Limit for suppression; by default 0.7 for YOLOv8 and 0.45 for YOLOv5
  std::optional<int> max_detections;   ///< By default there is no cap
  bool agnostic = false;               ///< Whether classes suppress each other
  std::optional<cv::Size> input_size;  ///< By default the size of training
  std::string path = "auto";           ///< "plain" for LibTorch alone, or "tuned" for floret's kernels
  std::optional<int> threads;          ///< If given, it sets LibTorch's number of CPU threads for the whole process
};

/// Finds targets in images with a trained model.
class Detector {
 public:
  /// Reads a floret .safetensors file, or an Ultralytics or YOLOv5 .pt file. Throws InputError.
  explicit Detector(const std::filesystem::path& weights, const DetectorOptions& options = {});

  /// Takes 8-bit BGR, BGRA or grey. Returns boxes in the image's pixels, the most confident first. Several threads may
  /// call it at once.
  std::vector<Detection> detect(const cv::Mat& image) const;

  const std::vector<std::string>& names() const;
  double confidence() const;

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace floret
