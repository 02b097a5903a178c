#include "dataset/split/split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/log.hpp"
#include "dataset/descriptor.hpp"
#include "dataset/inspect.hpp"
#include "dataset/leaks/second_shots.hpp"
#include "dataset/split/partition.hpp"
#include "dataset/split/pool.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

/// A split with less than this part of the images that the ratio gives it is not what the user asked for.
constexpr double least_part_of_share = 0.5;
/// In place of a split's index.
constexpr int left_out = -1;

struct WantedSplits {
  std::vector<std::string> names;
  std::vector<double> shares;  ///< They sum to 1.
};

WantedSplits splits_of_ratio(const std::array<double, 3>& ratio) {
  WantedSplits wanted;
  for (std::size_t i = 0; i < split_names.size(); ++i) {
    if (ratio[i] <= 0) continue;
    wanted.names.emplace_back(split_names[i]);
    wanted.shares.push_back(ratio[i]);
  }
  if (wanted.shares.empty()) reject("the ratio must have a share above 0");
  const double whole = std::reduce(wanted.shares.begin(), wanted.shares.end());
  for (double& share : wanted.shares) share /= whole;
  return wanted;
}

/// The split of each sample, such that every group is whole.
std::vector<int> deal_groups(const std::vector<Sample>& samples, Groups& together, const WantedSplits& wanted,
                             std::uint64_t seed) {
  std::vector<ImageGroup> groups;
  std::vector<std::size_t> group_of(samples.size());
  for (int i = 0; i < std::ssize(samples); ++i) {
    const int first = together.of(i);
    if (first == i) {
      group_of[i] = groups.size();
      groups.emplace_back();
    }
    group_of[i] = group_of[first];
    ImageGroup& group = groups[group_of[i]];
    ++group.images;
    for (const Label& label : samples[i].labels) ++group.boxes[label.class_id];
  }
  log_info(fmt::format("{} images form {} groups; the largest has {}", samples.size(), groups.size(),
                       std::ranges::max(groups, {}, &ImageGroup::images).images));

  const std::vector<int> part_of = partition_groups(groups, wanted.shares, seed);
  std::vector<int> split_of(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) split_of[i] = part_of[group_of[i]];
  return split_of;
}

bool misses_ratio(const std::vector<int>& split_of, const WantedSplits& wanted) {
  for (int split = 0; split < std::ssize(wanted.shares); ++split)
    if (std::ranges::count(split_of, split) < least_part_of_share * wanted.shares[split] * split_of.size()) return true;
  return false;
}

/// Adds to `inseparable` the links of `scenes`, but only within runs of `run_length` consecutive frames.
Groups cut_into_runs(const std::vector<fs::path>& images, Groups inseparable, Groups& scenes, int run_length) {
  struct Run {
    int first = 0;
    int images = 0;
  };
  std::vector<int> unit_size(images.size());
  for (int i = 0; i < std::ssize(images); ++i) ++unit_size[inseparable.of(i)];

  Groups runs = inseparable;
  std::map<int, Run> open_runs;  // by scene
  for (const int image : in_frame_order(images)) {
    if (inseparable.of(image) != image) continue;
    Run& run = open_runs[scenes.of(image)];
    if (run.images == 0 || run.images + unit_size[image] > run_length) run = {.first = image};
    run.images += unit_size[image];
    runs.join(image, run.first);
  }
  return runs;
}

/// Leaves out, by name, each image that shows a scene of an earlier split.
void leave_out_leaks(const std::vector<fs::path>& images, std::vector<LocalFeatures> features,
                     std::vector<int>& split_of) {
  Problems notes;
  // An image that is left out no longer hides another match, so the search repeats until it finds none.
  std::size_t known = 0;
  do {
    known = notes.all().size();
    const std::vector<int> earlier_shots = find_earlier_shots(features, split_of);
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (earlier_shots[i] < 0) continue;
      notes.warn(images[i], 0, fmt::format("left out: it shows the scene of {}", images[earlier_shots[i]].string()));
      split_of[i] = left_out;
      features[i].points.clear();
    }
  } while (notes.all().size() > known);
  for (const Problem& note : notes.all()) log_info(note.text());
  log_warning(
      fmt::format("overlapping shots chain too far for this ratio, so the chains were cut in the order of "
                  "their names, and {} images at the cuts were left out",
                  known));
}

/// The split of each image, or `left_out`.
std::vector<int> assign_splits(const ImagePool& pool, const WantedSplits& wanted, const SplitOptions& options) {
  std::vector<fs::path> images(pool.samples.size());
  std::ranges::transform(pool.samples, images.begin(), &Sample::image);
  Likenesses likenesses = read_likenesses(images);

  Groups inseparable = likenesses.copies;
  std::vector<std::string> prefixes;
  if (options.group_pattern.empty())
    prefixes = join_unsplit_prefixes(images, pool.origins, inseparable);
  else
    join_by_pattern(images, options.group_pattern, inseparable);
  if (!prefixes.empty())
    log_info(fmt::format("the old splits kept {} name prefixes apart, such as {}, so each stays in one split",
                         prefixes.size(), formats::excerpt(prefixes[0])));

  Groups scenes = inseparable;
  if (!options.allow_same_scene) join_second_shots(likenesses.features, scenes);
  std::vector<int> split_of = deal_groups(pool.samples, scenes, wanted, options.seed);
  if (!misses_ratio(split_of, wanted)) return split_of;

  const int run_length = static_cast<int>(std::lround(std::ranges::min(wanted.shares) * images.size()));
  Groups runs = cut_into_runs(images, inseparable, scenes, run_length);
  const bool was_cut = runs.count() > scenes.count();
  if (was_cut) split_of = deal_groups(pool.samples, runs, wanted, options.seed);
  if (!prefixes.empty() && misses_ratio(split_of, wanted))
    reject(
        "too few separate groups for this ratio: the old splits kept name prefixes such as {} apart. Choose another "
        "--ratio, or say which names belong together with --group ('.*' for none)",
        formats::excerpt(prefixes[0]));
  if (was_cut) leave_out_leaks(images, std::move(likenesses.features), split_of);
  return split_of;
}

}  // namespace

std::array<double, 3> parse_ratio(std::string_view text) {
  const std::vector<std::string_view> fields = formats::fields_of(text, ":");
  std::array<double, 3> ratio{};
  for (std::size_t i = 0; i < ratio.size() && i < fields.size(); ++i)
    ratio[i] = formats::decimal_number(fields[i]).value_or(-1);
  if (fields.size() < 2 || fields.size() > 3 || std::ranges::min(ratio) < 0)
    reject("the ratio is {}; write it as 8:1:1, or as 8:2 for no test split", formats::excerpt(text));
  return ratio;
}

WrittenDataset split_dataset(const std::vector<fs::path>& sources, const fs::path& out, const SplitOptions& options) {
  const WantedSplits wanted = splits_of_ratio(options.ratio);
  check_group_pattern(options.group_pattern);
  const ImagePool pool = pool_datasets(sources);
  DatasetWriter writer(out, {.names = pool.names, .folders = pool.folders});
  const std::vector<int> split_of = assign_splits(pool, wanted, options);

  std::vector<std::vector<Sample>> parts(wanted.names.size());
  for (std::size_t i = 0; i < split_of.size(); ++i)
    if (split_of[i] != left_out) parts[split_of[i]].push_back(pool.samples[i]);
  const bool left_some_out = std::ranges::count(split_of, left_out) > 0;
  const char* way_out = left_some_out ? "if a fixed camera is meant to show one scene, add --allow-same-scene"
                                      : "add images, or choose another --ratio or --group";
  for (std::size_t i = 0; i < parts.size(); ++i)
    if (std::ranges::all_of(parts[i], [](const Sample& sample) { return sample.labels.empty(); }))
      reject("too few separate groups of labelled images: the {} split would have no boxes; {}", wanted.names[i],
             way_out);

  for (std::size_t i = 0; i < parts.size(); ++i)
    writer.copy(wanted.names[i], parts[i], [&](const Sample& sample) { return pool.label_text(sample); });
  return writer.finish();
}

}  // namespace floret::dataset
