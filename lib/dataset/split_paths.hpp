#pragma once

// Finding the folders and lists that a data.yaml names, also after the data set has moved.

#include <string>
#include <vector>

#include "core/files.hpp"

namespace floret::dataset {

/// One path of a data.yaml, and where it leads.
struct SplitPath {
  std::string split;
  int line = 0;
  fs::path written;
  fs::path place;
  fs::path former_folder;  ///< Where the data set was, if the path is missing and `place` only ends like it.
};

/// `root` is the descriptor's `path`, and `folder` holds the descriptor. Throws InputError with the places tried.
SplitPath find_split_path(std::string split, int line, const fs::path& written, const fs::path& root,
                          const fs::path& folder);

/// A missing path may have moved with its data set, or may lead to another set, on a drive that is not mounted. Throws
/// InputError unless `all` the descriptor's paths agree that it has moved.
void require_moved_together(const SplitPath& path, const std::vector<SplitPath>& all);

}  // namespace floret::dataset
