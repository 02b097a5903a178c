#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace floret::dataset {

/// Images that must share a split.
struct ImageGroup {
  int images = 0;
  std::map<int, int> boxes;  ///< By class.
};

/// The part for each group, such that images first, and then each class's boxes, come near the `shares`, which are
/// positive and in any unit. Every part gets every class where that can be done.
std::vector<int> partition_groups(const std::vector<ImageGroup>& groups, const std::vector<double>& shares,
                                  std::uint64_t seed);

}  // namespace floret::dataset
