#include "augment/expand.hpp"

#include <opencv2/imgproc.hpp>

#include <atomic>

#include "augment/render.hpp"
#include "core/error.hpp"
#include "dataset/for_each_image.hpp"
#include "dataset/labels.hpp"
#include "dataset/leaks/related_names.hpp"
#include "image/image.hpp"

namespace floret::augment {
namespace {

struct AlteredImage {
  cv::Mat image;
  std::vector<Label> labels;  ///< In fractions.
};

AlteredImage alter_image(AlteredImage source, AugmentOptions options, Random& random) {
  // Training turns an image within a fixed frame. A file can turn its frame too, and so lose nothing.
  const int turns = random.chance(std::exchange(options.quarter_turn, 0)) ? 1 + random.below(3) : 0;
  if (turns > 0) {
    cv::Mat turned;
    cv::rotate(source.image, turned, cv::ROTATE_90_CLOCKWISE + turns - 1);
    source.image = turned;
  }
  for (auto& [box, class_id] : source.labels)
    for (int turn = 0; turn < turns; ++turn) box = {1 - box.y2, box.x1, 1 - box.y1, box.x2};

  const cv::Size size = source.image.size();
  const AugmentSource only{size, source.labels};
  AugmentedSample sample = draw_sample(options, {&only, 1}, 0, size, random);
  sample.plan.tiles[0].pixels = source.image.data;
  AlteredImage result{cv::Mat(size, CV_8UC3), std::move(sample.labels)};
  render_image(sample.plan, result.image.data);
  cv::cvtColor(result.image, result.image, cv::COLOR_RGB2BGR);
  for (Label& label : result.labels) label.box = scaled(label.box, 1.F / size.width, 1.F / size.height);
  return result;
}

}  // namespace

void ExpandOptions::declare(SettingTable& table) {
  table.add("factor", factor, {1, 100}, "training images afterwards, for each before");
  table.add("seed", seed, {}, "the same seed gives the same images");
  augment.declare(table);
}

dataset::WrittenDataset expand_dataset(const fs::path& path, const fs::path& out, ExpandOptions options) {
  SettingTable table;
  options.declare(table);
  table.check();
  if (options.augment.mosaic > 0) reject("augment.mosaic must be 0 here: mosaics are made while training");
  const dataset::Dataset dataset = dataset::read_dataset(path, {});
  if (!dataset.splits.contains("train") || dataset.splits.size() == 1)
    reject("{} needs a train split and another; run 'floret data split' first, so that no copy can land in val or test",
           path.string());
  dataset::DatasetWriter writer(out, dataset);
  dataset::visit_images(dataset, {});
  std::map<std::string, std::vector<dataset::Sample>> written;
  for (const auto& [split, samples] : dataset.splits) written[split] = writer.copy(split, samples);

  // Every image gets the same number of copies, and randomly chosen ones get the remainder.
  const std::vector<dataset::Sample>& originals = dataset.splits.at("train");
  const auto seed = static_cast<std::uint64_t>(options.seed);
  const std::vector<int> order = Random{seed}.permutation(originals.size());
  std::vector<std::vector<dataset::Sample>> copies(originals.size());
  const std::size_t added = std::llround((options.factor - 1) * originals.size());
  for (std::size_t n = 0; n < added; ++n) {
    const int i = order[n % order.size()];
    // The original may have been renamed, and only its new name ties the copy to it.
    const std::string stem = dataset::stem_of_copy(written.at("train")[i].image, copies[i].size() + 1);
    copies[i].push_back(writer.reserve("train", stem + ".jpg"));
  }

  std::atomic<std::size_t> lost = 0;
  dataset::for_each_image("augmenting", originals.size(), [&](std::size_t i) {
    if (copies[i].empty()) return;
    const AlteredImage original{image::read_image(originals[i].image), originals[i].labels};
    for (std::size_t n = 0; n < copies[i].size(); ++n) {
      Random random{seed, i, n};
      const AlteredImage altered = alter_image(original, options.augment, random);
      image::write_image(copies[i][n].image, altered.image);
      write_file(copies[i][n].label_file, dataset::format_labels(altered.labels));
      lost += original.labels.size() - altered.labels.size();
    }
  });
  if (lost > 0)
    log_info(fmt::format("the copies leave out {} boxes that ended cropped, hidden or too thin", lost.load()));
  return writer.finish();
}

}  // namespace floret::augment
