#pragma once

#include "eval/validation.hpp"

namespace floret {

/// `settings` describes each field.
struct ExportOptions {
  std::optional<cv::Size> input_size;
  std::optional<int> batch = 1;
  bool free_size = false;
  std::string output = "ultralytics";
  bool half = false;
  int calibration_images = 128;
  std::optional<int> threads;

  SettingTable settings();
};

// Each refuses to overwrite `target`.

/// The network with its decoding, in standard operators of opset 17, with upstream's input, output and metadata.
void export_onnx(const fs::path& weights, const fs::path& target, const ExportOptions& options);

/// A floret weights file, whose tensors have upstream's names.
void export_safetensors(const fs::path& weights, const fs::path& target, const ExportOptions& options);

struct Int8Summary {
  Scores floating, int8;  ///< On the validation split
  int calibration_images = 0;
};

/// A floret weights file with the ranges of its activations, measured on training images, that int8 needs.
Int8Summary export_int8(const fs::path& weights, const fs::path& data, const fs::path& target,
                        const ExportOptions& options);

}  // namespace floret
