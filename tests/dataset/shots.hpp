#pragma once

#include <fmt/format.h>

#include <array>
#include <map>
#include <string>

#include "dataset/dataset.hpp"
#include "support/datasets.hpp"

namespace floret::test {

/// Overlapping leaves of many sizes, different for each seed.
inline cv::Mat thicket(int seed, cv::Size size) {
  constexpr int pixels_per_leaf = 150;
  Random random{static_cast<std::uint64_t>(seed), 7};
  cv::Mat image(size, CV_8UC3, cv::Scalar{60, 110, 70});
  for (int i = 0; i < size.area() / pixels_per_leaf; ++i) {
    const cv::Point centre{random.below(size.width), random.below(size.height)};
    const int length = static_cast<int>(4 + 24 * std::pow(random.uniform(), 3));
    const double green = random.uniform(20, 200);
    const cv::Scalar colour{0.6 * green, green, 0.7 * green};
    cv::ellipse(image, centre, {length, length / 2}, random.uniform(0, 180), 0, 360, colour, cv::FILLED);
  }
  return image;
}

/// The square `view` of a scene, as a camera with this gain and some noise records it.
inline cv::Mat shot_of(const cv::Mat& scene, const cv::RotatedRect& view, double gain, Random& random) {
  constexpr int side = 256;
  std::array<cv::Point2f, 4> corners;
  view.points(corners.data());
  const std::array<cv::Point2f, 3> in_shot{{{0, side}, {0, 0}, {side, 0}}};
  cv::Mat shot;
  cv::warpAffine(scene, shot, cv::getAffineTransform(corners.data(), in_shot.data()), {side, side});
  cv::Mat noise(shot.size(), CV_16SC3);
  cv::RNG(random.bits()).fill(noise, cv::RNG::NORMAL, 0, 3);
  cv::addWeighted(shot, gain, noise, 1, 0, shot, CV_8U);
  return shot;
}

/// Two shots of a square scene. One is turned by 10°, zoomed by 1.4 and 25% brighter or darker. Its centre lies on the
/// other's edge, so that half of its view is shared.
inline std::array<cv::Mat, 2> two_shots_of(const cv::Mat& scene, Random& random) {
  const float side = 0.65F * scene.cols;
  const cv::RotatedRect wide{{side / 2, scene.rows / 2.F}, {side, side}, 0};
  const cv::Point2f on_edge{side, static_cast<float>(scene.rows / 2.0 + random.uniform(-0.05, 0.05) * side)};
  const cv::RotatedRect close{on_edge, {side / 1.4F, side / 1.4F}, random.chance(0.5) ? 10.F : -10.F};
  const double gain = random.chance(0.5) ? 1.25 : 0.75;
  std::array<cv::Mat, 2> shots{shot_of(scene, wide, 1, random), shot_of(scene, close, gain, random)};
  if (random.chance(0.5)) std::swap(shots[0], shots[1]);
  return shots;
}

/// Writes STEM.jpg and a label file beside it.
inline void write_labelled(const floret::TemporaryFolder& folder, const std::string& stem, const cv::Mat& image,
                           const std::string& rows = "0 0.5 0.5 0.2 0.2\n") {
  folder.write(stem + ".jpg", encoded(image, ".jpg"));
  folder.write(stem + ".txt", rows);
}

/// The split of each image of a data set, by its stem.
inline std::map<std::string, std::string> splits_by_stem(const fs::path& data) {
  std::map<std::string, std::string> result;
  for (const auto& [split, samples] : dataset::read_dataset(data, {}).splits)
    for (const dataset::Sample& sample : samples) CHECK(result.emplace(sample.image.stem(), split).second);
  return result;
}

}  // namespace floret::test
