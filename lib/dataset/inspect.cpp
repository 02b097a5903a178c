#include "dataset/inspect.hpp"

#include "dataset/descriptor.hpp"
#include "dataset/for_each_image.hpp"
#include "dataset/leaks/near_duplicates.hpp"
#include "dataset/leaks/related_names.hpp"
#include "dataset/leaks/second_shots.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

/// Passes each readable image to `use`, on several threads at once, and returns what is wrong with the others.
Problems decode_each(const std::vector<fs::path>& files, const std::function<void(std::size_t, const cv::Mat&)>& use) {
  std::vector<Problems> by_file(files.size());
  for_each_image("reading", files.size(), [&](std::size_t i) {
    cv::Mat image;
    if (by_file[i].attempt(files[i], 0, [&] { image = image::read_image(files[i]); })) use(i, image);
  });
  Problems problems;
  for (const Problems& found : by_file) problems.append(found);
  return problems;
}

class LikenessCollector {
 public:
  explicit LikenessCollector(std::size_t count) : prints_(count), features_(count) {}

  void add(std::size_t index, const cv::Mat& image) {
    prints_[index] = fingerprints_of(image);
    features_[index] = local_features_of(image);
  }

  Likenesses finish(const std::vector<fs::path>& files) {
    Groups copies = group_near_duplicates(prints_);
    prints_.clear();
    join_named_copies(files, copies);
    return {std::move(copies), std::move(features_)};
  }

 private:
  std::vector<std::vector<Fingerprint>> prints_;
  std::vector<LocalFeatures> features_;
};

/// `split_of` gives each file's index in `splits`, and does not decrease.
std::vector<Leak> find_leaks(const std::vector<fs::path>& files, const std::vector<int>& split_of,
                             const std::vector<std::string>& splits, Likenesses likenesses) {
  const std::vector<int> earlier_shots = find_earlier_shots(likenesses.features, split_of);
  std::vector<Leak> leaks;
  for (int i = 0; i < std::ssize(files); ++i) {
    const int first_copy = likenesses.copies.of(i);
    const int original = split_of[first_copy] < split_of[i] ? first_copy : earlier_shots[i];
    if (original >= 0) leaks.push_back({splits[split_of[i]], splits[split_of[original]], files[i], files[original]});
  }
  return leaks;
}

}  // namespace

Problems leak_warnings(const std::vector<Leak>& leaks) {
  Problems warnings;
  for (const Leak& leak : leaks)
    warnings.warn(leak.image, 0,
                  fmt::format("leak: this {} image is a copy or a second shot of {} in {}", leak.split,
                              leak.original.string(), leak.original_split));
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
  const std::vector<std::string> splits = split_order(dataset);
  std::vector<fs::path> files;
  std::vector<int> split_of;
  std::vector<std::size_t> split_starts;
  for (int split = 0; split < std::ssize(splits); ++split) {
    split_starts.push_back(files.size());
    for (const Sample& sample : dataset.splits.at(splits[split])) {
      result.samples.push_back(&sample);
      files.push_back(sample.image);
      split_of.push_back(split);
    }
  }

  const bool can_leak = splits.size() > 1;
  LikenessCollector collector(files.size());
  result.sizes.resize(files.size());
  result.problems = decode_each(files, [&](std::size_t i, const cv::Mat& image) {
    result.sizes[i] = image.size();
    if (can_leak) collector.add(i, image);
    if (sink) sink(splits[split_of[i]], i - split_starts[split_of[i]], image);
  });
  if (can_leak) result.leaks = find_leaks(files, split_of, splits, collector.finish(files));
  return result;
}

Likenesses read_likenesses(const std::vector<fs::path>& images) {
  LikenessCollector collector(images.size());
  decode_each(images, [&](std::size_t i, const cv::Mat& image) { collector.add(i, image); }).enforce();
  return collector.finish(images);
}

}  // namespace floret::dataset
