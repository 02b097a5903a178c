#include "check/scenes.hpp"

#include <opencv2/imgproc.hpp>

#include "core/random.hpp"

namespace floret::check {

cv::Mat blotches(cv::Size size, int seed) {
  constexpr int blotch_pixels = 8;
  cv::Mat coarse(size / blotch_pixels, CV_8UC3);
  cv::RNG(seed + 1).fill(coarse, cv::RNG::UNIFORM, 0, 256);
  cv::Mat image;
  cv::resize(coarse, image, size);
  return image;
}

dataset::ImageStore labelled_scenes(const TrainOptions& run) {
  constexpr int labels_each = 3;  // so that a mosaic of four fits the least room for labels
  constexpr double ample_gigabytes = 64;
  Random random{0};
  std::vector<dataset::Sample> samples(2 * run.batch);
  for (dataset::Sample& sample : samples) {
    for (int i = 0; i < labels_each; ++i) {
      const auto x = static_cast<float>(random.uniform(0, 0.6));
      const auto y = static_cast<float>(random.uniform(0, 0.6));
      const auto width = static_cast<float>(random.uniform(0.1, 0.4));
      const auto height = static_cast<float>(random.uniform(0.1, 0.4));
      sample.labels.push_back({{x, y, x + width, y + height}, i % scene_classes});
    }
  }
  dataset::ImageStore images(samples, {dataset::Shrink::stored, run.input_size}, dataset::make_budget(ample_gigabytes));
  for (std::size_t i = 0; i < samples.size(); ++i) images.add(i, blotches(run.input_size, static_cast<int>(i)));
  return images;
}

}  // namespace floret::check
