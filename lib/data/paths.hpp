#pragma once

#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace floret {

/// The files in and below `folder`, sorted, following links. Hidden files and archivers' clutter are left out.
std::vector<fs::path> list_files(const fs::path& folder);

/// With its dot, in lower case.
std::string extension_of(const fs::path& file);

/// False also where the system cannot tell.
bool is_present(const fs::path& path);
bool is_folder(const fs::path& path);

/// A path as written in a file on any system. A Windows drive becomes a root, so that the path stays absolute.
fs::path written_path(std::string_view text);

/// How many of their last parts are the same.
std::ptrdiff_t common_tail(const fs::path& a, const fs::path& b);

/// Where to seek `path`, in order, if it was written in `folder` before the data set moved: as it stands, then each
/// shorter tail of it below `folder`.
std::vector<fs::path> places_to_seek(const fs::path& path, const fs::path& folder);

}  // namespace floret
