#pragma once

#include <vector>

#include "dataset/descriptor.hpp"

namespace floret::dataset {

/// The images that `list`, a text file of paths among `sources`, names. A path that has gone stale is sought beside the
/// list and in `dataset_folder`, but is an error if what is found there already serves under another name.
std::vector<fs::path> read_image_list(const fs::path& list, const SplitSources& sources, const fs::path& dataset_folder,
                                      Problems& problems);

}  // namespace floret::dataset
