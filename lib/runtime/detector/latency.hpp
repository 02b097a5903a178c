#pragma once

#include <floret/detector.hpp>

namespace floret::runtime {

struct LatencySummary {
  std::string runtime;
  double first_result_ms = 0;        ///< From opening the weights to the first boxes
  double median_ms = 0, p99_ms = 0;  ///< From a decoded image in host memory to boxes there, at batch 1
  double memory_growth_mb = 0;       ///< Of the process's peak, after one pass over the images
};

/// Times `frames` calls of Detector::detect, going round the first 64 validation images of `data`.
LatencySummary measure_latency(const std::filesystem::path& weights, const DetectorOptions& options,
                               const std::filesystem::path& data, int frames);

/// The median milliseconds of each model, likewise. They take turns, so that a change in the machine's speed reaches
/// all.
std::vector<double> compare_latency(const std::vector<std::filesystem::path>& weights, const DetectorOptions& options,
                                    const std::filesystem::path& data);

}  // namespace floret::runtime
