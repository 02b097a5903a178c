#include "data/dataset_writer.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/descriptor.hpp"
#include "data/for_each_image.hpp"
#include "data/labels.hpp"
#include "data/survey.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

constexpr const char* unfinished_images = ".images.partial";

}  // namespace

void create_folder_outside(const fs::path& folder, const std::vector<fs::path>& sources) {
  if (folder.empty()) reject("the output folder's name is empty");
  std::error_code unreachable;  // creating the folder reports this
  const fs::path real = fs::weakly_canonical(fs::absolute(folder), unreachable);
  for (const fs::path& source : sources) {
    const fs::path real_source = fs::canonical(source, unreachable);
    if (!real_source.empty() && std::ranges::mismatch(real_source, real).in1 == real_source.end())
      reject("{} lies inside the data set's folder {}; choose a folder outside it", folder.string(), source.string());
  }
  create_output_folder(folder);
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
    : folder_(std::move(folder)), names_(source.names) {
  create_folder_outside(folder_, source.folders);
}

Sample DatasetWriter::reserve(const std::string& split, const fs::path& name) {
  const fs::path images = folder_ / unfinished_images / split, labels = folder_ / "labels" / split;
  if (!stems_.contains(split))
    for (const fs::path& folder : {images, labels}) fs::create_directories(folder);
  std::string stem = name.stem().string();
  for (int number = 2; !stems_[split].insert(ascii_lower(stem)).second; ++number)
    stem = fmt::format("{}-{}", name.stem().string(), number);
  return {.image = images / (stem + name.extension().string()), .label_file = labels / (stem + ".txt")};
}

void DatasetWriter::copy(const std::string& split, const std::vector<Sample>& samples) {
  std::vector<Sample> copies(samples.size());
  std::ranges::transform(samples, copies.begin(), [&](const Sample& sample) { return reserve(split, sample.image); });
  for_each_image("copying " + split, samples.size(), [&](std::size_t i) {
    const Sample& sample = samples[i];
    fs::copy_file(sample.image, copies[i].image);
    write_file(copies[i].label_file,
               sample.label_file.empty() ? format_labels(sample.labels) : read_text(sample.label_file));
  });
}

WrittenDataset DatasetWriter::finish() {
  std::vector<std::string> splits;
  for (const char* split : split_names)
    if (stems_.contains(split)) splits.emplace_back(split);
  WrittenDataset written{folder_ / "data.yaml"};
  write_file(written.descriptor, format_descriptor(names_, splits));
  fs::rename(folder_ / unfinished_images, folder_ / "images");
  const Survey survey = survey_dataset(written.descriptor, splits);
  for (const std::string& split : splits)
    written.splits.push_back({split, survey.counts.at(split).images, survey.counts.at(split).boxes});
  return written;
}

}  // namespace floret
