#include "formats/paths.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "formats/tokens.hpp"

namespace floret::formats {
namespace {

/// `ancestors` stops a link that leads back up the tree.
void gather_files(const fs::path& folder, std::vector<fs::path> ancestors, std::vector<fs::path>& files) {
  const fs::path real = fs::canonical(folder);
  if (std::ranges::count(ancestors, real) != 0) return;
  ancestors.push_back(real);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
    std::error_code broken_link;  // listed, so that reading it names the fault
    if (entry.is_directory(broken_link))
      gather_files(entry.path(), ancestors, files);
    else if (!entry.is_other(broken_link))
      files.push_back(entry.path());
  }
}

}  // namespace

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    gather_files(folder, {}, files);
  } catch (const fs::filesystem_error& error) {
    reject("cannot list {}: {}", error.path1().string(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

std::string extension_of(const fs::path& file) { return ascii_lower(file.extension().string()); }

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path written_path(std::string_view text) {
  std::string path{without_blanks(text)};
  std::ranges::replace(path, '\\', '/');
  if (path.find(":/") == 1) path.insert(0, "/");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::ptrdiff_t common_tail(const fs::path& a, const fs::path& b) {
  const std::vector<fs::path> first(a.begin(), a.end());
  const std::vector<fs::path> second(b.begin(), b.end());
  return std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin();
}

std::vector<SoughtPlace> places_to_seek(const fs::path& path, const fs::path& folder) {
  if (const std::uint64_t count = std::distance(path.begin(), path.end()); count > limits::path_parts)
    reject("the path {} has {} parts, but the limit is {}", excerpt(path.string()), count, limits::path_parts);
  const fs::path normal = path.lexically_normal();
  std::vector<SoughtPlace> places{{normal == "." ? folder : (folder / normal).lexically_normal()}};

  const std::vector<fs::path> parts(normal.begin(), normal.end());
  const auto is_name = [](const fs::path& part) { return part != "/" && part != ".."; };
  const std::size_t names = std::ranges::count_if(parts, is_name);
  const bool from_elsewhere = names < parts.size();
  // A last part alone says little: "images" may hold every split, and "other/train" is not "train".
  const std::size_t shortest = from_elsewhere && (names == 1 || normal.filename() != "images") ? 1 : 2;
  fs::path dropped;
  for (std::size_t first = 1; first + shortest <= parts.size(); ++first) {
    dropped /= parts[first - 1];
    if (is_name(parts[first])) places.push_back({folder / normal.lexically_relative(dropped), dropped});
  }
  return places;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace floret::formats
