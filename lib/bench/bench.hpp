#pragma once

#include <floret/runtime.hpp>

#include <functional>
#include <optional>

#include "core/files.hpp"

namespace floret::bench {

struct BenchOptions {
  fs::path program;                 ///< The floret whose commands are timed
  std::vector<std::string> groups;  ///< By default all
  std::string only;                 ///< If given, only the cases whose names contain it
  fs::path data;                    ///< By default a synthetic set
  fs::path weights;                 ///< By default a YOLOv8n that is trained briefly on the data
  RuntimeOptions runtime;
};

/// Times are for one `unit`, such as an image.
struct BenchResult {
  std::string group, name, unit;
  double milliseconds = 0;
  std::optional<double> floor_milliseconds;
  std::string floor;  ///< What sets it: "arithmetic", "decoding" or "start-up"
  std::optional<double> peer_milliseconds;
  std::string error;  ///< If the case could not run
};

std::vector<std::string> bench_groups();

/// Times each feature through the interface that users call, and reports each case as it ends. Returns a line that
/// describes the device and its measured ceiling.
std::string run_bench(const BenchOptions& options, const std::function<void(const BenchResult&)>& report);

}  // namespace floret::bench
