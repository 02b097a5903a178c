#include "data/inspect.hpp"

#include "data/descriptor.hpp"
#include "data/for_each_image.hpp"
#include "data/image.hpp"
#include "data/near_duplicates.hpp"

namespace floret {

Problems leak_warnings(const std::vector<Leak>& leaks) {
  Problems warnings;
  for (const Leak& leak : leaks)
    warnings.warn(leak.image, 0,
                  fmt::format("leak: this {} image is a near-duplicate of {} in {}", leak.split, leak.original.string(),
                              leak.original_split));
  return warnings;
}

std::vector<std::string> split_order(const Dataset& dataset) {
  std::vector<std::string> names;
  for (const char* name : split_names)
    if (dataset.splits.contains(name)) names.emplace_back(name);
  return names;
}

Inspection inspect_images(const Dataset& dataset, const ImageSink& sink) {
  Inspection result;
  std::vector<std::pair<std::string, std::size_t>> places;
  for (const std::string& split : split_order(dataset)) {
    const std::vector<Sample>& samples = dataset.splits.at(split);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      places.emplace_back(split, i);
      result.samples.push_back(&samples[i]);
    }
  }

  result.sizes.resize(places.size());
  std::vector<std::vector<Fingerprint>> prints(places.size());
  std::vector<Problems> problems(places.size());
  for_each_image("reading", places.size(), [&](std::size_t i) {
    const fs::path& file = result.samples[i]->image;
    cv::Mat image;
    if (!problems[i].attempt(file, 0, [&] { image = read_image(file); })) return;
    result.sizes[i] = image.size();
    prints[i] = fingerprints_of(image);
    if (sink) sink(places[i].first, places[i].second, image);
  });

  result.duplicates = group_near_duplicates(prints);
  for (std::size_t i = 0; i < places.size(); ++i) {
    result.problems.append(problems[i]);
    const int first = result.duplicates.of(static_cast<int>(i));
    if (places[first].first != places[i].first)
      result.leaks.push_back(
          {places[i].first, places[first].first, result.samples[i]->image, result.samples[first]->image});
  }
  return result;
}

}  // namespace floret
