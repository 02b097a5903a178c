#include "dataset/split_paths.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "dataset/image_finder.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

/// written_path turns D:\set into /D:/set.
bool is_windows_path(const fs::path& path) { return path.string().find(':') == 2; }

/// Whether both paths can have been written for the same folder.
bool share_a_past(const SplitPath& a, const SplitPath& b) {
  if (a.former_folder.empty() || b.former_folder.empty()) return false;
  if (formats::ascii_lower(a.former_folder.string()) == formats::ascii_lower(b.former_folder.string())) return true;
  // One folder has other names on Windows and on Linux, so there only a clash of the splits speaks against it.
  return is_windows_path(a.former_folder) != is_windows_path(b.former_folder) && !formats::lies_in(a.place, b.place) &&
         !formats::lies_in(b.place, a.place);
}

}  // namespace

SplitPath find_split_path(std::string split, int line, const fs::path& written, const fs::path& root,
                          const fs::path& folder) {
  std::vector<formats::SoughtPlace> places = formats::places_to_seek(root / written, folder);
  for (const formats::SoughtPlace& sought : formats::places_to_seek(written, folder)) {
    if (std::ranges::count(places, sought.place, &formats::SoughtPlace::place) == 0)
      places.push_back({sought.place, (root / sought.former_folder / "").lexically_normal().parent_path()});
  }
  const auto found = std::ranges::find_if(places, formats::is_present, &formats::SoughtPlace::place);
  if (found == places.end()) {
    std::string tried;
    for (const formats::SoughtPlace& sought : places) tried += (tried.empty() ? "" : ", ") + sought.place.string();
    reject("cannot find {}; tried {}", written.string(), tried);
  }

  // Roboflow writes ../train/images for train/images, so that spelling has two readings, and neither is a move.
  const bool climbs = written.string().starts_with("../");
  if (root.empty() && climbs && found == places.begin() && places.size() > 1 && formats::is_present(places[1].place) &&
      !fs::equivalent(places[0].place, places[1].place))
    reject("{} could mean {} or {}; write the one you mean in full", written.string(), places[0].place.string(),
           places[1].place.string());
  const bool is_roboflows = climbs && found->place == folder / written.lexically_relative("..");
  const fs::path former_folder = is_roboflows ? fs::path{} : found->former_folder;
  return {std::move(split), line, written, found->place, former_folder};
}

void require_moved_together(const SplitPath& path, const std::vector<SplitPath>& all) {
  if (path.former_folder.empty()) return;
  const auto refuse = [&](const std::string& reason) {
    reject("cannot find {} in {}; {} ends alike but may be other data, since {}. Mount the drive or correct the path",
           path.written.string(), path.former_folder.string(), path.place.string(), reason);
  };
  bool has_company = false;
  for (const SplitPath& other : all) {
    if (&other == &path) continue;
    // Test sets are often kept apart, and tools leave their key as it was, so it says nothing about the others.
    const bool is_witness = other.split != "test" || path.split == "test";
    if (share_a_past(path, other))
      has_company = true;
    else if (is_witness)
      refuse(fmt::format("{}'s path in line {} did not move from there", other.split, other.line));
  }
  const fs::path telling = path.place.filename() == "images" ? path.place.parent_path() : path.place;
  const std::string named = split_in_path(telling.filename());
  if (!has_company && !named.empty() && named != path.split) refuse(fmt::format("it is named for {}", named));
}

}  // namespace floret::dataset
