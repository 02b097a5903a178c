#include "dataset/split/pool.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "dataset/class_names.hpp"
#include "dataset/dataset_writer.hpp"
#include "dataset/split/split_source.hpp"
#include "dataset/survey.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

bool has_class_names(const Dataset& dataset) { return dataset.names != numbered_names(dataset.names.size()); }

int boxes_in(const Survey& survey) {
  int boxes = 0;
  for (const auto& entry : survey.counts) boxes += entry.second.boxes;
  return boxes;
}

void log_missing_labels(const Survey& survey) {
  int missing = 0;
  for (const auto& entry : survey.counts) missing += entry.second.missing_labels;
  if (missing == 0) return;
  log_info(fmt::format("{}: {} images have no label file and count as background", survey.dataset.descriptor.string(),
                       missing));
}

/// Numbers alone cannot be matched with another source's names.
void check_classes_can_merge(const std::vector<Survey>& surveys, Problems& problems) {
  const auto named = std::ranges::find_if(surveys, has_class_names, &Survey::dataset);
  if (named == surveys.end()) return;
  for (const Survey& survey : surveys) {
    if (has_class_names(survey.dataset) || boxes_in(survey) == 0) continue;
    problems.error(survey.dataset.descriptor, 0,
                   fmt::format("its classes have no names, so they cannot be matched with those of {}; add a "
                               "classes.txt with one name a line",
                               named->dataset.descriptor.string()));
  }
}

/// Appends to `pooled` the names that it lacks, and returns the place of each of `names` in it.
std::vector<int> merge_class_names(const std::vector<std::string>& names, std::vector<std::string>& pooled) {
  // Two classes of one source stay two, even under the same name.
  std::multimap<std::string, int> unclaimed;
  for (int place = 0; place < std::ssize(pooled); ++place) unclaimed.emplace(pooled[place], place);
  std::vector<int> places;
  for (const std::string& name : names) {
    const auto known = unclaimed.lower_bound(name);
    if (known != unclaimed.end() && known->first == name) {
      places.push_back(known->second);
      unclaimed.erase(known);
    } else {
      places.push_back(pooled.size());
      pooled.push_back(name);
    }
  }
  return places;
}

std::string with_new_classes(std::string_view text, const std::vector<int>& new_classes) {
  std::string result;
  for (const std::string_view line : formats::lines_of(text)) {
    const std::string spaced = formats::with_plain_spaces(line);
    const std::string_view row = formats::without_blanks(spaced);
    if (row.empty()) continue;
    const std::string_view first_word = row.substr(0, row.find_first_not_of("0123456789.eE+-"));
    if (const std::optional<double> old_class = formats::decimal_number(first_word))
      result += fmt::format("{}{}\n", new_classes.at(static_cast<int>(*old_class)), row.substr(first_word.size()));
    else
      result += fmt::format("{}\n", row);  // a comment
  }
  return result;
}

/// `index_of` holds the place in the pool of each image so far.
void add_to_pool(Dataset dataset, ImagePool& pool, std::map<fs::path, std::size_t>& index_of) {
  const int source = static_cast<int>(pool.new_classes.size());
  const std::vector<int>& new_classes = pool.new_classes.emplace_back(merge_class_names(dataset.names, pool.names));
  pool.folders.insert(pool.folders.end(), dataset.folders.begin(), dataset.folders.end());
  unsigned split_bit = 1;
  for (auto& entry : dataset.splits) {
    for (Sample& sample : entry.second) {
      const auto [place, is_new] = index_of.try_emplace(sample.image, pool.samples.size());
      if (!is_new) {
        ImageOrigin& origin = pool.origins[place->second];
        if (origin.source == source) origin.splits |= split_bit;
        continue;
      }
      for (Label& label : sample.labels) {
        if (new_classes[label.class_id] != label.class_id) pool.renumbered_files.emplace(sample.label_file, source);
        label.class_id = new_classes[label.class_id];
      }
      // A crowd of a class that has neither a name nor a box hides nothing.
      std::erase_if(sample.crowds, [&](const Label& crowd) { return crowd.class_id >= std::ssize(new_classes); });
      for (Label& crowd : sample.crowds) crowd.class_id = new_classes[crowd.class_id];
      pool.samples.push_back(std::move(sample));
      pool.origins.push_back({source, split_bit});
    }
    split_bit *= 2;
  }
}

}  // namespace

std::string ImagePool::label_text(const Sample& sample) const {
  const std::string text = stored_label_text(sample);
  const auto renumbered = renumbered_files.find(sample.label_file);
  return renumbered == renumbered_files.end() ? text : with_new_classes(text, new_classes[renumbered->second]);
}

ImagePool pool_datasets(const std::vector<fs::path>& sources) {
  if (sources.empty()) reject("give at least one path, a data.yaml or a data set's folder");
  std::vector<Survey> surveys;
  Problems problems;
  for (const fs::path& source : sources) {
    surveys.push_back(survey_splits(describe_split_source(source), {}, BackgroundSplits::allowed));
    problems.append(surveys.back().problems);
  }
  if (problems.errors() == 0) check_classes_can_merge(surveys, problems);
  problems.enforce();

  ImagePool pool;
  std::map<fs::path, std::size_t> index_of;
  for (Survey& survey : surveys) {
    if (boxes_in(survey) == 0 && !has_class_names(survey.dataset)) survey.dataset.names.clear();
    log_missing_labels(survey);
    add_to_pool(std::move(survey.dataset), pool, index_of);
  }
  return pool;
}

}  // namespace floret::dataset
