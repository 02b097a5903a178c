#include "synth/photos.hpp"

#include <fmt/ranges.h>

#include <mutex>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/parallel.hpp"
#include "dataset/labels.hpp"
#include "image/image.hpp"
#include "synth/view.hpp"

namespace floret::synth {
namespace {

std::vector<Label> labels_in_fractions(const FieldPhoto& photo) {
  std::vector<Label> labels = photo.labels;
  for (Label& label : labels) label.box = scaled(label.box, 1.F / photo.image.cols, 1.F / photo.image.rows);
  return labels;
}

}  // namespace

FieldPhoto photograph_field(cv::Size size, int seed, int index) {
  constexpr double near_mm = 350;
  constexpr double far_mm = 800;
  constexpr double margin_mm = 60;
  Random random{static_cast<std::uint64_t>(seed), static_cast<std::uint64_t>(index)};
  // A larger image shows both more flowers and larger ones, so that they remain small targets: 285 px at a side of 160.
  const double focal_px = 22.5 * std::sqrt(std::max(size.width, size.height)) * random.uniform(0.92, 1.12);
  const cv::Matx33d matrix{focal_px, 0, (size.width - 1) / 2.0, 0, focal_px, (size.height - 1) / 2.0, 0, 0, 1};
  const cv::Point2d corner_mm =
      cv::Point2d(size.width, size.height) * (0.5 * far_mm / focal_px) + cv::Point2d{margin_mm, margin_mm};
  const Field field = grow_field({-corner_mm, corner_mm}, near_mm, far_mm, random);

  const View view{field, {0, 0, 0}};
  const Sensor sensor{.blur_px = random.uniform(0.2, 0.6), .noise = random.uniform(0.5, 3)};
  FieldPhoto photo{view.render({size, matrix}, sensor, random), {}};
  for (int flower = 0; flower < field.flowers; ++flower) {
    const auto samples_mm = view.flower_samples_mm(flower);
    if (!earns_label(view.visible(flower, samples_mm, matrix, size).size(), samples_mm.size())) continue;
    const Box frame{0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
    photo.labels.push_back(
        {clipped(view.flower_box(flower, matrix), frame), static_cast<int>(field.parts[flower].organ)});
  }
  return photo;
}

std::map<std::string, SynthCounts> write_synthetic_dataset(const fs::path& folder, const SynthOptions& options) {
  if (options.images < 3) reject("{} images are too few; each of the three splits needs one", options.images);
  const auto [width, height] = std::pair{options.size.width, options.size.height};
  if (std::min(width, height) < 32 || std::max(width, height) > 4096)
    reject("the image size is {}x{}; each side must be from 32 to 4096", width, height);
  create_output_folder(folder);

  std::map<std::string, SynthCounts> counts{{"train", {}}, {"val", {}}, {"test", {}}};
  for (const auto& [split, count] : counts)
    for (const char* kind : {"images", "labels"}) fs::create_directories(folder / kind / split);
  const int held_out = std::max(1, options.images / 10);
  Progress progress("rendering", options.images, "images");
  std::mutex counting;
  parallel_for(options.images, [&](std::size_t job) {
    const int index = static_cast<int>(job);
    const int left = options.images - index;
    std::string split = "train";
    if (left <= 2 * held_out) split = left <= held_out ? "test" : "val";
    const FieldPhoto photo = photograph_field(options.size, options.seed, index);
    image::write_image(folder / "images" / split / fmt::format("field{:06}.jpg", index), photo.image);
    write_file(folder / "labels" / split / fmt::format("field{:06}.txt", index),
               dataset::format_labels(labels_in_fractions(photo)));
    const std::scoped_lock lock(counting);
    counts[split].images += 1;
    counts[split].boxes += static_cast<int>(photo.labels.size());
    progress.advance();
  });
  write_file(
      folder / "data.yaml",
      fmt::format("# Synthetic safflower: rendered, not photographed. Scores on it say nothing of a real field.\n"
                  "# floret data synth --images {} --imgsz {}x{} --seed {}\n"
                  "train: images/train\nval: images/val\ntest: images/test\nnames: [{}]\n",
                  options.images, width, height, options.seed, fmt::join(stage_names, ", ")));
  return counts;
}

}  // namespace floret::synth
