#pragma once

#include "dataset/dataset.hpp"

namespace floret::dataset {

/// The images that have one value in one column of a tag table.
struct TagGroup {
  std::string column, value;  ///< The value is empty for the images that have none
  std::vector<std::size_t> images;
};

/// Reads a table with a header, which names images in its first column or in one called image, file or filename. Rows
/// for other splits' images are ignored. Groups are in the order in which they first appear; letter case is ignored.
std::vector<TagGroup> read_tags(const fs::path& file, const std::vector<Sample>& samples);

}  // namespace floret::dataset
