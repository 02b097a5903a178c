#pragma once

// `floret export` as functions. Link floret::extend. Each refuses to overwrite `target`.

#include <floret/error.hpp>
#include <floret/scores.hpp>
#include <floret/settings.hpp>

#include <opencv2/core/types.hpp>

#include <filesystem>
#include <optional>
#include <string>

namespace floret {

/// Each field is the setting "export.NAME" of docs/settings.md; the last is "runtime.threads".
struct ExportOptions {
  std::optional<cv::Size> input_size;  ///< "export.imgsz"
  std::optional<int> batch = 1;
  bool free_size = false;
  std::string output = "ultralytics";
  bool half = false;
  int calibration_images = 128;
  std::optional<int> threads;

  SettingTable settings();
};

/// The network with its decoding, in standard operators of opset 17, with upstream's input, output and metadata.
void export_onnx(const std::filesystem::path& weights, const std::filesystem::path& target,
                 const ExportOptions& options = {});

/// A floret weights file, whose tensors have upstream's names.
void export_safetensors(const std::filesystem::path& weights, const std::filesystem::path& target,
                        const ExportOptions& options = {});

/// The scores are on the validation split.
struct Int8Summary {
  Scores floating;
  Scores int8;
  int calibration_images = 0;
};

/// A floret weights file with the ranges of its activations, measured on training images, that int8 needs.
Int8Summary export_int8(const std::filesystem::path& weights, const std::filesystem::path& data,
                        const std::filesystem::path& target, const ExportOptions& options = {});

}  // namespace floret
