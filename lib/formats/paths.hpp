#pragma once

#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace floret::formats {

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

/// A place where a written path may lead.
struct SoughtPlace {
  fs::path place;
  fs::path former_folder;  ///< The start of the path, which was dropped to get here. Empty for the path as it stands.
};

/// Where to seek `path`, in order, if it was written in `folder` before the data set moved: as it stands, then each
/// shorter tail of it below `folder`. Throws InputError if it has an absurd number of parts.
std::vector<SoughtPlace> places_to_seek(const fs::path& path, const fs::path& folder);

/// Whether `path` is `folder` or lies below it, going by their names.
bool lies_in(const fs::path& path, const fs::path& folder);

}  // namespace floret::formats
