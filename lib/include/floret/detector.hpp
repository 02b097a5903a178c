#pragma once

#include <floret/detection.hpp>
#include <floret/error.hpp>

#include <opencv2/core/mat.hpp>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace floret {

struct DetectorOptions {
  std::string device = "auto";         ///< "cpu", "cuda" or "cuda:N"
  std::string precision = "auto";      ///< "fp32", "bf16" or "fp16"
  std::optional<double> confidence;    ///< By default the one in the weights: where F1 peaked in validation
  std::optional<double> iou;           ///< For suppression; by default the weights' own, or 0.7 (v8), 0.45 (v5)
  std::optional<int> max_detections;   ///< By default there is no cap
  bool agnostic = false;               ///< Whether classes suppress each other
  std::optional<cv::Size> input_size;  ///< By default the size of training
  std::optional<int> tile;     ///< Cut each image into overlapping squares of this side, and merge their detections
  double tile_overlap = 0.2;   ///< The least share of a side that neighbouring tiles have in common
  std::string path = "auto";   ///< "plain" for LibTorch alone, or "tuned" for floret's kernels
  std::optional<int> threads;  ///< If given, it sets LibTorch's number of CPU threads for the whole process
};

/// Finds targets in images with a trained model. Several threads may use one Detector, or copies of it, at once: their
/// calls take turns. Detectors that were constructed separately run side by side.
class Detector {
 public:
  /// Reads a floret .safetensors file, or an Ultralytics or YOLOv5 .pt file. Throws InputError.
  explicit Detector(const std::filesystem::path& weights, const DetectorOptions& options = {});

  /// Takes 8-bit BGR, BGRA or grey, also a view into a larger image. Returns boxes in the image's pixels, the most
  /// confident first. The first image of each shape takes longer, since it builds the plan for that shape. On a GPU,
  /// the very first is also run by LibTorch alone, which takes over, with a warning, if the boxes differ.
  std::vector<Detection> detect(const cv::Mat& image) const;
  /// The images may differ in size.
  std::vector<std::vector<Detection>> detect(std::span<const cv::Mat> images) const;

  /// Such as "cpu, bf16, tuned path, 2 threads".
  std::string runtime() const;
  const std::vector<std::string>& names() const;
  double confidence() const;

 private:
  struct Model;
  std::shared_ptr<Model> model_;
};

}  // namespace floret
