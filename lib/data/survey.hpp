#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/problems.hpp"

namespace floret {

struct SplitCounts {
  int images = 0, boxes = 0;
  int missing_labels = 0, empty_labels = 0;  ///< Images with no label file, and with one that gives no box.
  int clipped = 0;
};

/// A data set as far as it could be read, and what is wrong with it.
struct Survey {
  Dataset dataset;
  std::map<std::string, SplitCounts> counts;
  Problems problems;
};

/// Reads the labels of the given splits, or of all if none is given. Throws only if it lacks one of them.
Survey survey_dataset(const fs::path& path, const std::vector<std::string>& splits);

}  // namespace floret
