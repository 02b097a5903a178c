#include "runtime/results_folder.hpp"

#include "core/error.hpp"
#include "core/hash.hpp"
#include "image/image.hpp"

namespace floret::runtime {
namespace {

/// Whether it is the `images` or `labels` folder of a data set, or holds mostly images with their labels beside them.
bool holds_split(const fs::path& folder) {
  const auto has_sibling = [&](const char* name) { return fs::is_directory(folder.parent_path() / name); };
  if (folder.filename() == "images" && has_sibling("labels")) return true;
  if (folder.filename() == "labels" && has_sibling("images")) return true;
  int entries = 0;
  int pairs = 0;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    ++entries;
    pairs += image::is_image_file(entry.path()) && fs::exists(fs::path(entry.path()).replace_extension(".txt"));
  }
  return 2 * pairs > entries - 2 * pairs;
}

void refuse_inside_split(const fs::path& output) {
  for (fs::path folder = fs::weakly_canonical(fs::absolute(output)); folder.has_relative_path();
       folder = folder.parent_path())
    if (holds_split(folder))
      reject("{} is inside a data set's {}, where its results would be taken for samples; choose another --out",
             output.string(), folder.string());
}

/// Returns the folder, which then exists.
fs::path claimed(const fs::path& mark) {
  refuse_inside_split(mark.parent_path());
  if (!fs::exists(mark)) create_output_folder(mark.parent_path());
  return mark.parent_path();
}

}  // namespace

ResultsFolder::ResultsFolder(const fs::path& folder, const std::string& request)
    : mark_(folder / (".unfinished-" + Hash().add_line(request).text())), lock_(claimed(mark_)) {
  if (!lock_.try_lock()) reject("another floret is writing to {}", folder.string());
  write_file(mark_, "");
}

void ResultsFolder::finish() const { fs::remove(mark_); }

}  // namespace floret::runtime
