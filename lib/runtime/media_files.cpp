#include "runtime/media_files.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "formats/paths.hpp"
#include "image/image.hpp"

namespace floret::runtime {
namespace {

bool is_video_file(const fs::path& file) {
  static const std::set<std::string> extensions{".3gp",   ".asf",  ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v",
                                                ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4",  ".mpeg", ".mpg",  ".mts",
                                                ".mxf",   ".ogv",  ".ts",  ".vob", ".webm", ".wmv"};
  return extensions.contains(formats::extension_of(file));
}

/// Labels, notes and the like, which nobody expects to be searched for targets.
bool is_text_file(const fs::path& file) {
  static const std::set<std::string> extensions{".cache", ".csv", ".db",  ".html", ".ini",  ".json",
                                                ".jsonl", ".md",  ".txt", ".xml",  ".yaml", ".yml"};
  return extensions.contains(formats::extension_of(file));
}

}  // namespace

std::vector<MediaFile> list_media(const std::vector<fs::path>& sources) {
  std::vector<MediaFile> files;
  std::set<fs::path> taken;
  const auto add = [&](const fs::path& file, fs::path relative) {
    fs::path name = relative.replace_extension();
    // A label file called classes.txt would replace the list of names.
    for (int copy = 2; name.filename() == "classes" || !taken.insert(name).second; ++copy)
      name = fmt::format("{}-{}", relative.string(), copy);
    files.push_back({file, is_video_file(file), name});
  };
  for (const fs::path& source : sources) {
    if (!fs::exists(source)) reject("{} does not exist", source.string());
    if (!fs::is_directory(source)) {
      add(source, source.filename());
      continue;
    }
    const std::size_t before = files.size();
    std::vector<fs::path> unknown;
    for (const fs::path& file : formats::list_files(source)) {
      if (image::is_image_file(file) || is_video_file(file))
        add(file, file.lexically_relative(source));
      else if (!is_text_file(file))
        unknown.push_back(file);
    }
    if (!unknown.empty())
      log_warning(fmt::format("left out {} files that are neither images nor videos by their names, such as {}",
                              unknown.size(), printable(unknown.front().string())));
    if (files.size() == before) reject("{} holds no images or videos", source.string());
  }
  return files;
}

}  // namespace floret::runtime
