#include "dataset/layout.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/limits.hpp"
#include "dataset/crowds.hpp"
#include "dataset/image_list.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

/// The folders that may hold the labels of the images in `folder`, the usual one first.
std::vector<fs::path> label_folders_of(const fs::path& folder) {
  std::vector<fs::path> parts(folder.begin(), folder.end());
  const auto images = std::find_if(parts.rbegin(), parts.rend(), [](const fs::path& part) {
    const std::string name = formats::ascii_lower(part.string());
    return name == "images" || name == "jpegimages";
  });
  if (images == parts.rend()) return {folder};
  const auto with = [&](const char* name) {
    *images = name;
    return std::accumulate(parts.begin(), parts.end(), fs::path{}, std::divides{});
  };
  const fs::path usual = with("labels");
  const fs::path capitalised = with("Labels");
  return {!formats::is_folder(usual) && formats::is_folder(capitalised) ? capitalised : usual, folder};
}

/// Text that is expected among labels without being one.
bool is_note_or_list(const fs::path& file) {
  const std::string stem = formats::ascii_lower(file.stem().string());
  return stem.starts_with("readme") || stem.starts_with("licen") || !split_called(stem).empty();
}

/// Every image and text file below the folders that a split touches. Listing them once replaces a query per image.
class FileIndex {
 public:
  /// Returns the files below `folder`, and indexes them and those of its parallel tree.
  std::vector<fs::path> add(const fs::path& folder, SplitFiles& split) {
    std::vector<fs::path> files;
    for (const fs::path& place : label_folders_of(folder)) {
      split.label_folders.insert(place);
      files = formats::is_folder(place) ? formats::list_files(place) : std::vector<fs::path>{};
      for (const fs::path& file : files) {
        if (image::is_image_file(file))
          for (std::string& key : keys_of(file)) wanted_.insert(std::move(key));
        else if (formats::extension_of(file) == ".txt")
          texts_.emplace(fs::path(file).replace_extension().string(), file.string());
        else if (file.extension() == crowds_extension)
          crowds_.insert(fs::path(file).replace_extension().string());
      }
    }
    return files;
  }

  std::vector<fs::path> labels_of(const fs::path& image) {
    std::vector<fs::path> files;
    for (const std::string& key : keys_of(image))
      if (const auto found = texts_.find(key); found != texts_.end()) files.emplace_back(found->second);
    return files;
  }

  bool has_crowds(fs::path label_file) const { return crowds_.contains(label_file.replace_extension().string()); }

  std::set<fs::path> texts_without_image() const {
    std::set<fs::path> files;
    for (const auto& [key, file] : texts_)
      if (!wanted_.contains(key)) files.insert(file);
    return files;
  }

 private:
  std::vector<std::string> keys_of(const fs::path& image) {
    const fs::path folder = image.parent_path();
    std::vector<fs::path>& places = label_folders_[folder.string()];
    if (places.empty()) places = label_folders_of(folder);
    std::vector<std::string> keys;
    keys.reserve(places.size());
    for (const fs::path& place : places) keys.push_back(place.string() + '/' + image.stem().string());
    return keys;
  }

  // A key is a label file's path without its extension.
  std::unordered_map<std::string, std::string> texts_;
  std::unordered_set<std::string> wanted_;
  std::unordered_set<std::string> crowds_;
  std::unordered_map<std::string, std::vector<fs::path>> label_folders_;
};

}  // namespace

SplitFiles find_split_files(const SplitSources& sources, const fs::path& dataset_folder) {
  SplitFiles split{.problems = sources.unfound};
  Problems& problems = split.problems;
  FileIndex index;
  std::vector<fs::path> images;
  std::set<fs::path> indexed;
  for (const fs::path& source : sources.places) {
    problems.attempt(source, 0, [&] {
      if (formats::is_folder(source)) {
        for (fs::path& file : index.add(source, split)) {
          if (image::is_unsupported_image(file)) problems.warn(file, 0, "left out: convert this image to JPEG or PNG");
          if (image::is_image_file(file)) images.push_back(std::move(file));
        }
        return;
      }
      if (formats::extension_of(source) != ".txt") reject("a split must be a folder or a .txt file of image paths");
      for (fs::path& image : read_image_list(source, sources, dataset_folder, problems)) {
        if (indexed.insert(image.parent_path()).second) index.add(image.parent_path(), split);
        images.push_back(std::move(image));
      }
    });
  }

  std::ranges::sort(images);
  std::unordered_set<std::string> used;
  for (fs::path& image : images) {
    if (!split.samples.empty() && split.samples.back().image == image) {
      problems.warn(image, 0, "listed more than once in its split; counted once");
      continue;
    }
    const std::vector<fs::path> files = index.labels_of(image);
    const fs::path file = files.empty() ? fs::path{} : files[0];
    if (files.size() > 1) {
      problems.attempt(file, 0, [&] {
        if (read_file(file, limits::label_bytes) != read_file(files[1], limits::label_bytes))
          reject("{} gives other labels for this image", files[1].string());
      });
    }
    if (!file.empty() && !used.insert(file.string()).second)
      problems.warn(image, 0, fmt::format("shares {} with another image of the same name", file.string()));
    split.samples.push_back({.image = std::move(image), .label_file = file});
    if (index.has_crowds(file)) split.samples.back().crowds = read_crowds(file, problems);
  }

  for (const fs::path& file : index.texts_without_image()) {
    if (formats::ascii_lower(file.stem().string()) == "classes")
      split.class_lists.push_back(file);
    else if (!is_note_or_list(file) && std::ranges::count(sources.places, file) == 0)
      problems.warn(file, 0, "left out a label file that has no image");
  }
  return split;
}

}  // namespace floret::dataset
