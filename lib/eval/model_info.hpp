#pragma once

#include <floret/model.hpp>

#include <opencv2/core/types.hpp>

#include "core/files.hpp"

namespace floret::eval {

struct ModelInfo {
  struct Layer {
    std::string role, type;
    std::vector<int> inputs;
    std::int64_t parameters = 0;
  };

  ModelConfig model;
  std::vector<Layer> layers;
  std::int64_t parameters = 0;  ///< Trainable
  cv::Size input_size;
  double gflops = 0;  ///< Of the convolutions, for one image, a multiplication and an addition being two
  std::vector<std::string> names;
  std::optional<double> confidence;
};

ModelInfo describe_model(const ModelConfig& model, cv::Size input_size);
/// The input size is by default that of training.
ModelInfo describe_weights(const fs::path& file, std::optional<cv::Size> input_size);

}  // namespace floret::eval
