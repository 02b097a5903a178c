#include "dataset/survey.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "dataset/class_names.hpp"
#include "dataset/labels.hpp"
#include "dataset/layout.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

SplitCounts read_split_labels(SplitFiles& split, std::optional<int> classes) {
  std::vector<ImageLabels> parsed(split.samples.size());
  parallel_for(parsed.size(), [&](std::size_t i) {
    const fs::path& file = split.samples[i].label_file;
    std::string text;
    if (!file.empty() &&
        parsed[i].problems.attempt(file, 0, [&] { text = read_text(limits::at_most(limits::label_bytes, file)); }))
      parsed[i] = parse_labels(text, file, classes);
  });
  SplitCounts counts{.images = static_cast<int>(parsed.size())};
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    Sample& sample = split.samples[i];
    sample.labels = std::move(parsed[i].labels);
    split.problems.append(parsed[i].problems);
    counts.boxes += sample.labels.size();
    counts.clipped += parsed[i].clipped;
    counts.missing_labels += sample.label_file.empty();
    counts.empty_labels += !sample.label_file.empty() && sample.labels.empty() && parsed[i].problems.errors() == 0;
  }
  return counts;
}

std::string some_folders(const auto& folders) {
  constexpr std::size_t shown = 6;
  std::vector<std::string> names;
  for (const fs::path& folder : folders | std::views::take(shown)) names.push_back(folder.string());
  return fmt::format("{}{}", fmt::join(names, ", "), folders.size() > shown ? ", ..." : "");
}

std::set<std::string> wanted_splits(const Descriptor& descriptor, const std::vector<std::string>& splits) {
  std::set<std::string> present;
  std::set<std::string> wanted;
  for (const auto& entry : descriptor.splits) present.insert(entry.first);
  for (const std::string& split : splits) {
    if (!present.contains(split))
      reject("{}: there is no {} split, only {}; 'floret data split' makes train, val and test",
             descriptor.origin.string(), formats::excerpt(split), fmt::join(present, ", "));
    wanted.insert(split);
  }
  return splits.empty() ? present : wanted;
}

/// Reports a split without images, without boxes, or without most of its label files.
void check_split_is_labelled(const Descriptor& descriptor, const std::string& name, const SplitFiles& split,
                             const SplitCounts& counts, BackgroundSplits background, Problems& problems) {
  const auto report = [&](const std::string& fault) {
    problems.error(descriptor.origin, 0, fmt::format("the {} split has {}", name, fault));
  };
  // Some tools write no file for an image without objects. But where that is most images, it cannot be told from
  // labels that were lost or are not drawn yet, which would teach the network that its targets are background.
  const bool lacks_most_files = 2 * counts.missing_labels > counts.images;
  const bool lacks_boxes = counts.boxes == 0 && (background == BackgroundSplits::refused || lacks_most_files);
  if (counts.boxes == 0 && split.problems.errors() > 0) return;  // those errors are the cause
  if (counts.images == 0) {
    report(fmt::format("no images in {}", some_folders(descriptor.splits.at(name).places)));
  } else if (lacks_boxes) {
    report(fmt::format(
        "{} images and no labels; sought .txt files in {} ('floret data convert' reads Pascal VOC and COCO)",
        counts.images, some_folders(split.label_folders)));
  } else if (lacks_most_files) {
    const auto example = std::ranges::find(split.samples, fs::path{}, &Sample::label_file);
    report(fmt::format(
        "no label file for {} of its {} images, such as {}; sought .txt files in {}. Label those images or take them "
        "out, or give each an empty .txt file if it shows no object",
        counts.missing_labels, counts.images, example->image.filename().string(), some_folders(split.label_folders)));
  }
}

}  // namespace

Survey survey_dataset(const fs::path& path, const std::vector<std::string>& splits) {
  return survey_splits(read_descriptor(path), splits, BackgroundSplits::refused);
}

Survey survey_splits(const Descriptor& descriptor, const std::vector<std::string>& splits,
                     BackgroundSplits background) {
  Survey survey{.dataset = {.descriptor = descriptor.origin}, .problems = descriptor.problems};
  if (survey.problems.errors() > 0) return survey;
  std::set<std::string> wanted = wanted_splits(descriptor, splits);
  // Roboflow's descriptor names a test folder even when it exports none.
  if (splits.empty() && wanted.size() > 1 && wanted.contains("test") && descriptor.splits.at("test").places.empty()) {
    survey.problems.append(descriptor.splits.at("test").unfound.as_warnings());
    wanted.erase("test");
  }

  // Names that the descriptor lacks come from all splits, so that they do not depend on which were asked for.
  std::map<std::string, SplitFiles> files;
  std::vector<fs::path> class_lists;
  for (const auto& [name, sources] : descriptor.splits) {
    if (!wanted.contains(name) && !descriptor.names.empty()) continue;
    files[name] = find_split_files(sources, descriptor.folder);
    const SplitFiles& split = files[name];
    class_lists.insert(class_lists.end(), split.class_lists.begin(), split.class_lists.end());
  }
  std::vector<std::string>& names = survey.dataset.names = settle_names(descriptor, class_lists, survey.problems);

  int classes_seen = 0;
  for (auto& [name, split] : files) {
    const SplitCounts counts =
        read_split_labels(split, names.empty() ? std::nullopt : std::optional<int>(names.size()));
    for (const Sample& sample : split.samples)
      for (const Label& label : sample.labels) classes_seen = std::max(classes_seen, label.class_id + 1);
    if (!wanted.contains(name)) continue;
    survey.problems.append(split.problems);
    check_split_is_labelled(descriptor, name, split, counts, background, survey.problems);
    std::ranges::copy(split.label_folders, std::back_inserter(survey.dataset.folders));
    survey.counts[name] = counts;
    survey.dataset.splits[name] = std::move(split.samples);
  }
  if (names.empty()) names = numbered_names(classes_seen);
  return survey;
}

}  // namespace floret::dataset
