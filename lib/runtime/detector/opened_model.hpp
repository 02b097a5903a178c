#pragma once

// This folder is compiled into both floret::floret and floret::edge, which differ only in how they open a model.

#include <floret/detector.hpp>

#include "runtime/engine.hpp"

namespace floret::runtime {

/// A model that is ready to run, and its own defaults for DetectorOptions.
struct OpenedModel {
  std::unique_ptr<Engine> engine;
  std::vector<std::string> names;
  cv::Size input_size;
  double confidence;
  double iou;
};

/// eval/open_model.cpp defines it with LibTorch, and edge/open_model.cpp without. The options have been checked.
OpenedModel open_model(const std::filesystem::path& weights, const DetectorOptions& options);

}  // namespace floret::runtime
