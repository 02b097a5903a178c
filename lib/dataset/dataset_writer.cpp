#include "dataset/dataset_writer.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "dataset/crowds.hpp"
#include "dataset/descriptor.hpp"
#include "dataset/for_each_image.hpp"
#include "dataset/labels.hpp"
#include "dataset/survey.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

/// Returns `folder`, unless it lies in one of `sources`.
fs::path outside_of(const fs::path& folder, const std::vector<fs::path>& sources) {
  if (folder.empty()) reject("the output folder's name is empty");
  std::error_code unreachable;  // creating the folder reports this
  const fs::path real = fs::weakly_canonical(fs::absolute(folder), unreachable);
  for (const fs::path& source : sources) {
    const fs::path real_source = fs::canonical(source, unreachable);
    if (!real_source.empty() && std::ranges::mismatch(real_source, real).in1 == real_source.end())
      reject("{} lies inside the data set's folder {}; choose a folder outside it", folder.string(), source.string());
  }
  return folder;
}

}  // namespace

void create_folder_outside(const fs::path& folder, const std::vector<fs::path>& sources) {
  create_output_folder(outside_of(folder, sources));
}

std::string stored_label_text(const Sample& sample) {
  return sample.label_file.empty() ? format_labels(sample.labels) : read_text(sample.label_file);
}

Json to_json(const WrittenDataset& written) {
  Json json{{"data", written.descriptor.string()}};
  for (const auto& split : written.splits)
    json["splits"][split.name] = {{"images", split.images}, {"boxes", split.boxes}};
  return json;
}

std::string to_table(const WrittenDataset& written) {
  std::vector<std::vector<std::string>> rows{{"split", "images", "boxes"}};
  for (const auto& split : written.splits)
    rows.push_back({split.name, std::to_string(split.images), std::to_string(split.boxes)});
  return fmt::format("{}Wrote {}\n", format_table(rows), printable(written.descriptor.string()));
}

DatasetWriter::DatasetWriter(fs::path folder, const Dataset& source)
    : folder_(std::move(folder)),
      // Without the images, which come last, the rest does not read as a data set.
      staging_(outside_of(folder_, source.folders), {"labels", "data.yaml", "images"}),
      names_(source.names) {}

Sample DatasetWriter::reserve(const std::string& split, const fs::path& name) {
  const fs::path images = staging_.path() / "images" / split;
  const fs::path labels = staging_.path() / "labels" / split;
  if (!stems_.contains(split))
    for (const fs::path& folder : {images, labels}) fs::create_directories(folder);
  std::string stem = name.stem().string();
  for (int number = 2; !stems_[split].insert(formats::ascii_lower(stem)).second; ++number)
    stem = fmt::format("{}-{}", name.stem().string(), number);
  return {.image = images / (stem + name.extension().string()), .label_file = labels / (stem + ".txt")};
}

std::vector<Sample> DatasetWriter::copy(const std::string& split, const std::vector<Sample>& samples,
                                        const std::function<std::string(const Sample&)>& label_text) {
  std::vector<Sample> copies(samples.size());
  std::ranges::transform(samples, copies.begin(), [&](const Sample& sample) { return reserve(split, sample.image); });
  for_each_image("copying " + split, samples.size(), [&](std::size_t i) {
    const Sample& sample = samples[i];
    fs::copy_file(sample.image, copies[i].image);
    write_file(copies[i].label_file, label_text(sample));
    write_crowds(copies[i].label_file, sample.crowds);
  });
  return copies;
}

WrittenDataset DatasetWriter::finish() {
  std::vector<std::string> splits;
  for (const char* split : split_names)
    if (stems_.contains(split)) splits.emplace_back(split);
  WrittenDataset written{folder_ / "data.yaml"};
  write_file(staging_.path() / "data.yaml", format_descriptor(names_, splits));
  const Survey survey = survey_dataset(staging_.path() / "data.yaml", splits);
  for (const std::string& split : splits)
    written.splits.push_back({split, survey.counts.at(split).images, survey.counts.at(split).boxes});
  staging_.publish();
  return written;
}

}  // namespace floret::dataset
