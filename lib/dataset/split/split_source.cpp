#include "dataset/split/split_source.hpp"

#include <algorithm>

#include "core/log.hpp"
#include "dataset/class_names.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

/// From images/train, the data set's folder is two levels up; one more allows for a folder of batches.
constexpr int most_levels_up = 3;

/// False for a split that is absent or an empty folder. A split that is only partly found exists, and is an error.
bool split_exists(const SplitSources& sources) {
  return std::ranges::any_of(sources.places, [](const fs::path& place) {
    return !formats::is_folder(place) || !formats::list_files(place).empty();
  });
}

/// Whether the only fault is that the file has names and no key for a split.
bool gives_only_names(const Descriptor& descriptor) {
  return descriptor.splits.empty() && descriptor.classes && descriptor.problems.errors() == 1;
}

bool is_written_ahead(const Descriptor& descriptor) {
  if (descriptor.problems.errors() > 0) return gives_only_names(descriptor);
  return std::ranges::none_of(descriptor.splits, [](const auto& entry) { return split_exists(entry.second); });
}

/// Whether a data.yaml above `folder` speaks of its images, and is not just another set's file in a shared parent.
bool speaks_of(const Descriptor& descriptor, const fs::path& folder) {
  if (is_written_ahead(descriptor)) return true;
  for (const auto& entry : descriptor.splits) {
    for (const fs::path& place : entry.second.places) {
      const fs::path real = fs::weakly_canonical(place);
      if (formats::lies_in(real, folder) || formats::lies_in(folder, real)) return true;
    }
  }
  return false;
}

bool is_layout_folder(const fs::path& folder) {
  const std::string name = formats::ascii_lower(folder.filename().string());
  return name == "images" || name == "jpegimages" || !split_called(name).empty();
}

std::optional<fs::path> class_list_in(const fs::path& folder) {
  for (const char* name : {"classes.txt", "labels/classes.txt", "obj.names"})
    if (formats::is_present(folder / name)) return folder / name;
  return {};
}

/// Gives a folder without a descriptor the names of the data set that it is a part of, if there is one.
void inherit_class_names(Descriptor& part) {
  if (class_list_in(part.folder)) return;
  fs::path folder = part.folder;
  bool within_layout = true;
  for (int level = 0; level < most_levels_up; ++level) {
    within_layout = within_layout && is_layout_folder(folder);
    folder = folder.parent_path();
    if (within_layout || formats::is_present(folder / "data.yaml")) {
      const Descriptor whole = read_descriptor(within_layout ? folder : folder / "data.yaml");
      if (!whole.names.empty() && (within_layout || speaks_of(whole, part.folder))) {
        log_info(fmt::format("{} takes its class names from {}", part.origin.string(), whole.origin.string()));
        part.names = whole.names;
        part.classes = whole.classes;
        return;
      }
    }
    const std::optional<fs::path> list = within_layout ? class_list_in(folder) : std::nullopt;
    if (list) {
      part.problems.attempt(*list, 0, [&] { part.names = read_class_list(*list); });
      return;
    }
  }
}

void take_images_beside(Descriptor& descriptor) {
  const fs::path images = descriptor.folder / "images";
  const bool has_images_folder = formats::is_folder(images) && !image::list_images(images).empty();
  const fs::path place = has_images_folder ? images : descriptor.folder;
  // With no images here either, the list of the places that were tried says more.
  if (!has_images_folder && image::list_images(place).empty()) return;
  log_info(fmt::format("the splits of {} do not exist yet, so the images in {} are taken", descriptor.origin.string(),
                       place.string()));
  descriptor.splits = {{"train", {.places = {place}}}};
  descriptor.problems = {};
}

void drop_absent_splits(Descriptor& descriptor) {
  for (const char* split : split_names) {
    const auto found = descriptor.splits.find(split);
    if (found == descriptor.splits.end() || split_exists(found->second)) continue;
    descriptor.problems.warn(descriptor.origin, 0, fmt::format("the {} split does not exist yet", split));
    descriptor.splits.erase(found);
  }
}

}  // namespace

Descriptor describe_split_source(const fs::path& path) {
  Descriptor descriptor = read_descriptor(path);
  if (is_written_ahead(descriptor))
    take_images_beside(descriptor);
  else
    drop_absent_splits(descriptor);
  if (formats::is_folder(descriptor.origin) && descriptor.problems.errors() == 0) inherit_class_names(descriptor);
  return descriptor;
}

}  // namespace floret::dataset
