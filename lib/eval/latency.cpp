#include "eval/latency.hpp"

#include <sys/resource.h>

#include "core/error.hpp"
#include "core/log.hpp"
#include "data/dataset.hpp"
#include "data/image.hpp"

namespace floret {
namespace {

double peak_resident_mb() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

}  // namespace

LatencySummary measure_latency(const fs::path& weights, const DetectorOptions& options, const fs::path& data,
                               int frames) {
  if (frames < 1) reject("the number of frames is {}; it must be at least 1", frames);
  const std::vector<Sample> samples = read_dataset(data, {"val"}).splits.at("val");
  std::vector<cv::Mat> images(std::min<std::size_t>(samples.size(), 64));
  for (std::size_t i = 0; i < images.size(); ++i) images[i] = read_image(samples[i].image);

  const Stopwatch loading;
  const Detector detector(weights, options);
  detector.detect(images[0]);
  LatencySummary summary{detector.runtime(), 1e3 * loading.seconds()};

  std::vector<double> times(frames);
  for (const cv::Mat& image : images) detector.detect(image);
  const double memory = peak_resident_mb();
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Stopwatch stopwatch;
    detector.detect(images[i % images.size()]);
    times[i] = 1e3 * stopwatch.seconds();
  }
  summary.memory_growth_mb = peak_resident_mb() - memory;
  std::ranges::sort(times);
  summary.median_ms = times[times.size() / 2], summary.p99_ms = times[times.size() * 99 / 100];
  return summary;
}

}  // namespace floret
