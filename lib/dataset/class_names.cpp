#include "dataset/class_names.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {

void require_utf8_name(std::string_view name) {
  if (!is_utf8(name))
    reject("a class name is not UTF-8 but in a code page such as GBK or Windows-1252; save the file as UTF-8");
}

std::vector<std::string> read_class_list(const fs::path& file) {
  const std::string text = read_text(file, limits::descriptor_bytes);
  with_origin(file.string(), [&] { require_utf8_name(text); });
  std::vector<std::string> names;
  for (const std::string_view line : formats::lines_of(formats::without_blanks(text))) {
    names.emplace_back(formats::without_blanks(line));
    if (names.back().empty())
      reject("{}: a blank line follows {}, so the numbers of later classes are in doubt", file.string(),
             formats::excerpt(names[names.size() - 2]));
  }
  if (names.size() > limits::classes) reject("{}: more than {} classes", file.string(), limits::classes);
  return names;
}

std::vector<std::string> settle_names(const Descriptor& descriptor, std::vector<fs::path> class_lists,
                                      Problems& problems) {
  for (const char* name : {"classes.txt", "labels/classes.txt", "obj.names"})
    if (formats::is_present(descriptor.folder / name)) class_lists.push_back(descriptor.folder / name);
  std::ranges::sort(class_lists);
  class_lists.erase(std::ranges::unique(class_lists).begin(), class_lists.end());

  std::vector<std::string> names = descriptor.names;
  fs::path source = descriptor.origin;
  Problems found;
  for (const fs::path& file : class_lists) {
    found.attempt(file, 0, [&] {
      const std::vector<std::string> listed = read_class_list(file);
      // LabelImg appends names as it meets them, so one list may be the start of another.
      const auto [ours, theirs] = std::ranges::mismatch(names, listed);
      if (ours != names.end() && theirs != listed.end())
        reject("class {} is {} here but {} in {}", ours - names.begin(), formats::excerpt(*theirs),
               formats::excerpt(*ours), source.string());
      if (!descriptor.names.empty() || listed.size() <= names.size()) return;
      names = listed;
      source = file;
    });
  }
  // The descriptor's names win, so beside them a doubtful list stops nothing.
  problems.append(descriptor.names.empty() ? found : found.as_warnings());
  if (names.empty()) return numbered_names(descriptor.classes.value_or(0));
  if (descriptor.classes && *descriptor.classes != std::ssize(names))
    problems.error(descriptor.origin, 0,
                   fmt::format("nc is {}, but {} has {} names", *descriptor.classes, source.string(), names.size()));
  return names;
}

std::vector<std::string> numbered_names(int count) {
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = std::to_string(i);
  return names;
}

}  // namespace floret::dataset
