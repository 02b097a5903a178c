#include "dataset/image_list.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/limits.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

struct ListedImage {
  fs::path image;
  fs::path former_folder;  ///< Empty if the image is where the list says.
  int line = 0;
};

formats::SoughtPlace find_listed_image(const fs::path& written, const fs::path& list, const fs::path& dataset_folder) {
  std::vector<formats::SoughtPlace> places = formats::places_to_seek(written, list.parent_path());
  const std::vector<formats::SoughtPlace> others = formats::places_to_seek(written, dataset_folder);
  places.insert(places.begin() + 1, others.begin(), others.end());
  const auto found = std::ranges::find_if(places, formats::is_present, &formats::SoughtPlace::place);
  if (found == places.end()) reject("cannot find {}", places[0].place.string());
  if (!image::is_image_file(found->place)) reject("{} is not the name of an image", found->place.string());
  return *found;
}

std::vector<ListedImage> find_listed_images(const fs::path& list, const fs::path& dataset_folder, Problems& problems) {
  std::vector<ListedImage> images;
  const std::string text = read_text(list, limits::annotation_bytes);
  int line = 0;
  for (const std::string_view row : formats::lines_of(text)) {
    ++line;
    const std::string_view name =
        formats::without_quotes(formats::without_blanks(row));  // as Windows' "Copy as path" adds them
    if (name.empty()) continue;
    problems.attempt(list, line, [&] {
      const fs::path written = formats::written_path(name.substr(0, limits::name_bytes));
      if (name.starts_with('#') && !formats::is_present(list.parent_path() / written)) return;  // a comment
      const formats::SoughtPlace found = find_listed_image(written, list, dataset_folder);
      images.push_back({found.place, found.former_folder, line});
    });
  }
  return images;
}

/// Reports the missing images in whose place one was found that is in use under another name.
void refuse_stand_ins(const fs::path& list, const std::vector<ListedImage>& images, const SplitSources& sources,
                      const fs::path& dataset_folder, Problems& problems) {
  std::unordered_map<std::string, fs::path> former_folder_of;
  std::vector<fs::path> other_folders;
  for (const fs::path& place : sources.other_splits) {
    Problems theirs;  // reported when that split is read
    theirs.attempt(place, 0, [&] {
      if (formats::is_folder(place)) return other_folders.push_back(place);
      for (const ListedImage& other : find_listed_images(place, dataset_folder, theirs))
        former_folder_of.emplace(other.image.string(), other.former_folder);
    });
  }
  for (const ListedImage& listed : images)
    if (listed.former_folder.empty()) former_folder_of.emplace(listed.image.string(), fs::path{});

  for (const ListedImage& listed : images) {
    if (listed.former_folder.empty()) continue;
    const fs::path& first = former_folder_of.emplace(listed.image.string(), listed.former_folder).first->second;
    const auto holds_it = [&](const fs::path& folder) { return formats::lies_in(listed.image, folder); };
    if (first != listed.former_folder || std::ranges::any_of(other_folders, holds_it))
      problems.error(list, listed.line,
                     fmt::format("cannot find this image in {}; {} ends alike but is in use under another name. Mount "
                                 "the drive or correct the path",
                                 listed.former_folder.string(), listed.image.string()));
  }
}

}  // namespace

std::vector<fs::path> read_image_list(const fs::path& list, const SplitSources& sources, const fs::path& dataset_folder,
                                      Problems& problems) {
  const std::vector<ListedImage> listed = find_listed_images(list, dataset_folder, problems);
  const auto has_moved = [](const ListedImage& image) { return !image.former_folder.empty(); };
  if (std::ranges::any_of(listed, has_moved)) refuse_stand_ins(list, listed, sources, dataset_folder, problems);
  std::vector<fs::path> images(listed.size());
  std::ranges::transform(listed, images.begin(), &ListedImage::image);
  return images;
}

}  // namespace floret::dataset
