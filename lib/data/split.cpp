#include "data/split.hpp"

#include <algorithm>
#include <regex>

#include "core/error.hpp"
#include "core/log.hpp"
#include "data/descriptor.hpp"
#include "data/inspect.hpp"
#include "data/partition.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

std::regex compile_group_pattern(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    reject("the group pattern {} is not a regular expression: {}", excerpt(pattern), error.what());
  }
}

void join_named_groups(Inspection& images, const std::regex& pattern) {
  std::map<std::string, int> first_of_name;
  std::size_t unmatched = 0;
  for (std::size_t i = 0; i < images.samples.size(); ++i) {
    const std::string name = images.samples[i]->image.filename().string();
    if (std::smatch match; std::regex_search(name, match, pattern))
      images.duplicates.join(i, first_of_name.emplace(match.str(match[1].matched ? 1 : 0), i).first->second);
    else
      ++unmatched;
  }
  if (first_of_name.empty())
    reject("the group pattern matches no file name, such as {}", excerpt(images.samples[0]->image.filename().string()));
  if (unmatched > 0) log_warning(fmt::format("the group pattern does not match {} file names", unmatched));
}

}  // namespace

std::array<double, 3> parse_ratio(std::string_view text) {
  const std::vector<std::string_view> fields = fields_of(text, ":");
  std::array<double, 3> ratio{};
  for (std::size_t i = 0; i < ratio.size() && i < fields.size(); ++i) ratio[i] = decimal_number(fields[i]).value_or(-1);
  if (fields.size() < 2 || fields.size() > 3 || std::ranges::min(ratio) < 0)
    reject("the ratio is {}; write it as 8:1:1, or as 8:2 for no test split", excerpt(text));
  return ratio;
}

WrittenDataset split_dataset(const fs::path& path, const fs::path& out, const SplitOptions& options) {
  std::vector<std::string> splits;
  std::vector<double> shares;
  for (std::size_t i = 0; i < split_names.size(); ++i) {
    if (options.ratio[i] <= 0) continue;
    splits.emplace_back(split_names[i]);
    shares.push_back(options.ratio[i]);
  }
  if (shares.empty()) reject("the ratio must have a share above 0");
  const std::regex pattern = compile_group_pattern(options.group_pattern);
  const Dataset dataset = read_dataset(path, {});
  DatasetWriter writer(out, dataset);
  Inspection images = inspect_images(dataset);
  images.problems.enforce();
  if (!options.group_pattern.empty()) join_named_groups(images, pattern);

  std::vector<ImageGroup> groups;
  std::vector<std::size_t> group_of(images.samples.size());
  for (std::size_t i = 0; i < images.samples.size(); ++i) {
    const std::size_t first = images.duplicates.of(i);
    group_of[i] = first == i ? groups.size() : group_of[first];
    ImageGroup& group = first == i ? groups.emplace_back() : groups[group_of[i]];
    ++group.images;
    for (const Label& label : images.samples[i]->labels) ++group.boxes[label.class_id];
  }
  log_info(fmt::format("{} images form {} groups; the largest has {}", group_of.size(), groups.size(),
                       std::ranges::max(groups, {}, &ImageGroup::images).images));

  const std::vector<int> part_of = partition_groups(groups, shares, options.seed);
  std::vector<std::vector<Sample>> parts(splits.size());
  std::set<fs::path> placed;  // the old splits may list one file twice
  for (std::size_t i = 0; i < group_of.size(); ++i)
    if (placed.insert(images.samples[i]->image).second) parts[part_of[group_of[i]]].push_back(*images.samples[i]);
  for (std::size_t i = 0; i < parts.size(); ++i)
    if (std::ranges::all_of(parts[i], [](const Sample& sample) { return sample.labels.empty(); }))
      reject("too few separate groups of labelled images: the {} split would have no boxes", splits[i]);
  for (std::size_t i = 0; i < parts.size(); ++i) writer.copy(splits[i], parts[i]);
  return writer.finish();
}

}  // namespace floret
