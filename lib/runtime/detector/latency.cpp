#include "runtime/detector/latency.hpp"

#include <sys/resource.h>

#include "core/error.hpp"
#include "core/log.hpp"
#include "dataset/dataset.hpp"
#include "image/image.hpp"
#include "metrics/statistics.hpp"

namespace floret::runtime {
namespace {

double peak_resident_mb() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

std::vector<cv::Mat> images_to_time(const fs::path& data, std::size_t most) {
  const std::vector<dataset::Sample> samples = dataset::read_dataset(data, {"val"}).splits.at("val");
  std::vector<cv::Mat> images(std::min(samples.size(), most));
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = image::read_image(samples[i].image);
  return images;
}

double time_detection(const Detector& detector, const cv::Mat& image) {
  const Stopwatch stopwatch;
  detector.detect(image);
  return 1e3 * stopwatch.seconds();
}

}  // namespace

LatencySummary measure_latency(const fs::path& weights, const DetectorOptions& options, const fs::path& data,
                               int frames) {
  if (frames < 1) reject("the number of frames is {}; it must be at least 1", frames);
  const std::vector<cv::Mat> images = images_to_time(data, 64);

  const Stopwatch loading;
  const Detector detector(weights, options);
  detector.detect(images[0]);
  LatencySummary summary{detector.runtime(), 1e3 * loading.seconds()};

  std::vector<double> times(frames);
  for (const cv::Mat& image : images) detector.detect(image);
  const double memory = peak_resident_mb();
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = time_detection(detector, images[i % images.size()]);
  summary.memory_growth_mb = peak_resident_mb() - memory;
  std::ranges::sort(times);
  summary.median_ms = times[times.size() / 2];
  summary.p99_ms = times[times.size() * 99 / 100];
  return summary;
}

std::vector<double> compare_latency(const std::vector<fs::path>& weights, const DetectorOptions& options,
                                    const fs::path& data) {
  constexpr int rounds = 3;
  const std::vector<cv::Mat> images = images_to_time(data, 16);
  std::vector<Detector> detectors;
  detectors.reserve(weights.size());
  for (const fs::path& file : weights) detectors.emplace_back(file, options);
  std::vector<std::vector<double>> times(weights.size());
  for (int round = 0; round <= rounds; ++round)  // the first builds the plans
    for (std::size_t i = 0; i < detectors.size(); ++i)
      for (const cv::Mat& image : images)
        if (const double time = time_detection(detectors[i], image); round > 0) times[i].push_back(time);
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), metrics::median);
  return medians;
}

}  // namespace floret::runtime
