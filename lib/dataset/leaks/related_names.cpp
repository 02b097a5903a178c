#include "dataset/leaks/related_names.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <regex>

#include "core/error.hpp"
#include "core/log.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

constexpr std::string_view roboflow_mark = ".rf.";
constexpr std::string_view copy_mark = "_aug";
constexpr std::string_view name_separators = "_-. ";
constexpr std::string_view decimal_digits = "0123456789";

/// A prefix on more of a source's images than this names the camera or the set, and not a photo or a visit.
constexpr double most_prefix_share = 0.5;
/// The same for a prefix without a number, such as IMG or DSC.
constexpr double most_wordy_prefix_share = 0.1;

/// The stem without the marks of floret's copies, which a writer may have numbered further, as in PHOTO_aug1-2.
std::string without_copy_marks(std::string stem) {
  while (true) {
    const std::size_t mark = stem.rfind(copy_mark);
    if (mark == std::string::npos || mark == 0) return stem;
    const std::string number = stem.substr(mark + copy_mark.size());
    // A longer number, or one with a leading zero, is a date in August.
    static const std::regex copy_number("[1-9][0-9]?(-[0-9]{1,6})?");
    if (!std::regex_match(number, copy_number)) return stem;
    stem.resize(mark);
  }
}

std::string photo_name_of(const fs::path& image) {
  const std::string stem = without_copy_marks(image.stem().string());
  return stem.substr(0, stem.find(roboflow_mark));
}

void join_roboflow_copies(const std::vector<fs::path>& images, Groups& groups) {
  std::map<std::string, int> first_of_photo;
  for (int i = 0; i < std::ssize(images); ++i) {
    if (images[i].stem().string().find(roboflow_mark) == std::string::npos) continue;
    const auto first = first_of_photo.try_emplace(photo_name_of(images[i]), i).first;
    groups.join(i, first->second);
  }
}

void join_floret_copies(const std::vector<fs::path>& images, Groups& groups) {
  std::map<fs::path, int> by_folder_and_stem;
  std::multimap<std::string, int> by_stem;
  for (int i = 0; i < std::ssize(images); ++i) {
    by_folder_and_stem.emplace(images[i].parent_path() / images[i].stem(), i);
    by_stem.emplace(images[i].stem().string(), i);
  }

  std::map<std::string, int> first_stray;
  for (int i = 0; i < std::ssize(images); ++i) {
    const std::string original = without_copy_marks(images[i].stem().string());
    if (original == images[i].stem()) continue;
    // A copy is written beside its original, so a namesake in another folder is then another photo.
    const auto beside = by_folder_and_stem.find(images[i].parent_path() / original);
    if (beside != by_folder_and_stem.end()) {
      groups.join(i, beside->second);
      continue;
    }
    groups.join(i, first_stray.try_emplace(original, i).first->second);
    const auto [begin, end] = by_stem.equal_range(original);
    for (auto namesake = begin; namesake != end; ++namesake) groups.join(i, namesake->second);
  }
}

/// The parts of a name before each separator, the shortest first.
std::vector<std::string> prefixes_of(const fs::path& image) {
  const std::string name = photo_name_of(image);
  std::vector<std::string> prefixes;
  for (std::size_t end = 1; end < name.size(); ++end)
    if (name_separators.find(name[end]) != std::string_view::npos) prefixes.push_back(name.substr(0, end));
  return prefixes;
}

/// Whether its last word names a split, as in val or COCO_train2014.
bool ends_in_split_name(const std::string& prefix) {
  static const std::regex split_word("(train(ing)?|val(id|idation)?|test(ing)?)[0-9]*");
  const std::string last_word = prefix.substr(prefix.find_last_of(name_separators) + 1);
  return std::regex_match(formats::ascii_lower(last_word), split_word);
}

struct NameTally {
  int images = 0;
  unsigned splits = 0;

  void add(const ImageOrigin& origin) {
    ++images;
    splits |= origin.splits;
  }
};

bool was_kept_together(const std::string& prefix, const NameTally& bearers, const NameTally& source) {
  const bool is_numbered = prefix.find_first_of(decimal_digits) != std::string::npos;
  const double most_images = source.images * (is_numbered ? most_prefix_share : most_wordy_prefix_share);
  return std::popcount(source.splits) > 1 && std::popcount(bearers.splits) == 1 && bearers.images > 1 &&
         bearers.images <= most_images && !ends_in_split_name(prefix);
}

std::regex compile_group_pattern(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    reject("the group pattern {} is not a regular expression: {}", formats::excerpt(pattern), error.what());
  }
}

/// The name with each number padded to the same width.
std::string with_padded_numbers(const std::string& name) {
  constexpr std::size_t width = 20;  // holds a time in nanoseconds
  std::string padded;
  std::size_t start = 0;
  while (start < name.size()) {
    const std::size_t number = std::min(name.find_first_of(decimal_digits, start), name.size());
    const std::size_t end = std::min(name.find_first_not_of(decimal_digits, number), name.size());
    padded += name.substr(start, number - start);
    padded += fmt::format("{:0>{}}", name.substr(number, end - number), width);
    start = end;
  }
  return padded;
}

}  // namespace

std::string stem_of_copy(const fs::path& image, std::size_t number) {
  return fmt::format("{}{}{}", image.stem().string(), copy_mark, number);
}

void join_named_copies(const std::vector<fs::path>& images, Groups& groups) {
  join_roboflow_copies(images, groups);
  join_floret_copies(images, groups);
}

std::vector<std::string> join_unsplit_prefixes(const std::vector<fs::path>& images,
                                               const std::vector<ImageOrigin>& origins, Groups& groups) {
  using SourcePrefix = std::pair<int, std::string>;
  std::map<int, NameTally> sources;
  std::map<SourcePrefix, NameTally> bearers;
  for (std::size_t i = 0; i < images.size(); ++i) {
    sources[origins[i].source].add(origins[i]);
    for (const std::string& prefix : prefixes_of(images[i])) bearers[{origins[i].source, prefix}].add(origins[i]);
  }

  std::vector<std::string> used;
  std::map<SourcePrefix, int> first_bearer;
  for (int i = 0; i < std::ssize(images); ++i) {
    const int source = origins[i].source;
    for (const std::string& prefix : prefixes_of(images[i])) {
      if (!was_kept_together(prefix, bearers.at({source, prefix}), sources.at(source))) continue;
      const auto [first, is_new] = first_bearer.try_emplace({source, prefix}, i);
      if (is_new) used.push_back(prefix);
      groups.join(i, first->second);
      break;
    }
  }
  return used;
}

void check_group_pattern(const std::string& pattern) { compile_group_pattern(pattern); }

void join_by_pattern(const std::vector<fs::path>& images, const std::string& pattern, Groups& groups) {
  const std::regex expression = compile_group_pattern(pattern);
  std::map<std::string, int> first_of_match;
  std::size_t unmatched = 0;
  for (int i = 0; i < std::ssize(images); ++i) {
    const std::string name = images[i].filename().string();
    std::smatch match;
    if (!std::regex_search(name, match, expression)) {
      ++unmatched;
      continue;
    }
    const std::string key = match.str(match[1].matched ? 1 : 0);
    groups.join(i, first_of_match.try_emplace(key, i).first->second);
  }
  if (first_of_match.empty())
    reject("the group pattern matches no file name, such as {}", formats::excerpt(images.at(0).filename().string()));
  if (unmatched > 0) log_warning(fmt::format("the group pattern does not match {} file names", unmatched));
}

std::vector<int> in_frame_order(const std::vector<fs::path>& images) {
  // An earlier split may have dealt the frames of one video into several folders, so the folder does not count.
  std::vector<std::string> keys(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) keys[i] = with_padded_numbers(images[i].filename().string());
  std::vector<int> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) -> const std::string& { return keys[i]; });
  return order;
}

}  // namespace floret::dataset
