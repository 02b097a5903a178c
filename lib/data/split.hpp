#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "data/dataset_writer.hpp"

namespace floret {

struct SplitOptions {
  std::array<double, 3> ratio{8, 1, 1};  ///< Train, val and test, in any unit. A share of 0 gives no split.
  std::uint64_t seed = 0;
  /// Sought in each file name. Images with the same first capture, or else the same match, stay together.
  std::string group_pattern;
};

/// "8:1:1", or "0.8:0.2" for no test split.
std::array<double, 3> parse_ratio(std::string_view text);

/// Pools the images of all splits and copies them into new ones, balanced by class. Near-duplicates stay together.
WrittenDataset split_dataset(const fs::path& path, const fs::path& out, const SplitOptions& options);

}  // namespace floret
