#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/dataset_writer.hpp"

namespace floret::dataset {

struct SplitOptions {
  std::array<double, 3> ratio{8, 1, 1};  ///< Train, val and test, in any unit. A share of 0 gives no split.
  std::uint64_t seed = 0;
  /// Sought in each file name. Images with the same first capture, or else the same match, stay together. Without a
  /// pattern, so do those with a prefix that their old splits kept to one side.
  std::string group_pattern;
  /// For a fixed camera, whose images all show one scene. Copies still stay together.
  bool allow_same_scene = false;
};

/// "8:1:1", or "0.8:0.2" for no test split.
std::array<double, 3> parse_ratio(std::string_view text);

/// Pools the images of all sources and copies them into new splits, balanced by class. Copies and second shots stay
/// together. Where they chain too far for the ratio, as in a video, the chain is cut and the images at the cuts are
/// left out.
WrittenDataset split_dataset(const std::vector<fs::path>& sources, const fs::path& out, const SplitOptions& options);

}  // namespace floret::dataset
