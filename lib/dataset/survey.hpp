#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/dataset.hpp"
#include "dataset/descriptor.hpp"
#include "dataset/problems.hpp"

namespace floret::dataset {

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

/// Whether a split may consist of images whose label files are all empty. It can be pooled, but not trained or scored.
enum class BackgroundSplits { refused, allowed };

/// survey_dataset for a descriptor that has been read.
Survey survey_splits(const Descriptor& descriptor, const std::vector<std::string>& splits, BackgroundSplits background);

}  // namespace floret::dataset
