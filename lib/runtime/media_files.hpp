#pragma once

#include <vector>

#include "core/files.hpp"

namespace floret::runtime {

struct MediaFile {
  fs::path file;
  bool is_video = false;
  fs::path name;  ///< For its results: relative, without an extension, and unlike any other's
};

/// The given images and videos, and those in and below the given folders. Throws InputError for a source that does not
/// exist or holds nothing.
std::vector<MediaFile> list_media(const std::vector<fs::path>& sources);

}  // namespace floret::runtime
