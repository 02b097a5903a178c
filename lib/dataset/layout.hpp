#pragma once

#include <set>
#include <string>
#include <vector>

#include "dataset/dataset.hpp"
#include "dataset/descriptor.hpp"

namespace floret::dataset {

/// The files of one split.
struct SplitFiles {
  std::vector<Sample> samples;        ///< Sorted, with their label files named but not read.
  std::vector<fs::path> class_lists;  ///< Every classes.txt among the labels.
  std::set<fs::path> label_folders;   ///< Where labels were sought.
  Problems problems;
};

/// Pairs each image with the .txt of its name, which lies beside it or in a "labels" tree parallel to "images".
SplitFiles find_split_files(const SplitSources& sources, const fs::path& dataset_folder);

}  // namespace floret::dataset
