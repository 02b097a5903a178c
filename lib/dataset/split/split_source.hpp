#pragma once

#include "dataset/descriptor.hpp"

namespace floret::dataset {

/// read_descriptor for a data set that is about to be split.
///
/// A data.yaml may be written ahead, so splits that do not exist yet are left out. If none exists, the images beside
/// the file are taken. A folder inside a data set, such as its images, gets the class names of that set.
Descriptor describe_split_source(const fs::path& path);

}  // namespace floret::dataset
