#pragma once

#include <opencv2/core/types.hpp>

#include <optional>

#include "plan/model.hpp"

namespace floret::runtime {

/// A weights file as it is read without LibTorch: its plan stands for its network.
struct PlannedWeights {
  plan::Model model;  ///< Fused
  std::vector<std::string> names;
  cv::Size input_size{640, 640};
  double confidence = 0.25;
  std::optional<double> iou;  ///< Never empty once parsed
  plan::ActivationRanges int8_ranges;

  /// Throws InputError, which says how to convert a file that has no plan. `file_name` is for that message.
  static PlannedWeights parse(std::string_view bytes, const std::string& file_name);
};

}  // namespace floret::runtime
