#include "media/media_files.hpp"

#include <set>

#include "core/error.hpp"
#include "data/image.hpp"
#include "data/paths.hpp"

namespace floret {
namespace {

bool is_video_file(const fs::path& file) {
  static const std::set<std::string> extensions{".avi",  ".m4v", ".mkv", ".mov",  ".mp4",
                                                ".mpeg", ".mpg", ".ts",  ".webm", ".wmv"};
  return extensions.contains(extension_of(file));
}

}  // namespace

std::vector<MediaFile> list_media(const std::vector<fs::path>& sources) {
  std::vector<MediaFile> files;
  std::set<fs::path> taken;
  const auto add = [&](const fs::path& file, fs::path relative) {
    fs::path name = relative.replace_extension();
    for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}-{}", relative.string(), copy);
    files.push_back({file, is_video_file(file), name});
  };
  for (const fs::path& source : sources) {
    if (!fs::exists(source)) reject("{} does not exist", source.string());
    if (!fs::is_directory(source)) {
      add(source, source.filename());
      continue;
    }
    const std::size_t before = files.size();
    for (const fs::path& file : list_files(source))
      if (is_image_file(file) || is_video_file(file)) add(file, file.lexically_relative(source));
    if (files.size() == before) reject("{} holds no images or videos", source.string());
  }
  return files;
}

}  // namespace floret
