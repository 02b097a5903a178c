#include "data/inspect.hpp"

#include <mutex>

#include "core/log.hpp"
#include "core/parallel.hpp"
#include "data/image.hpp"

namespace floret {

Inspection inspect_images(const Dataset& dataset, const ImageSink& sink) {
  Inspection result;
  for (const auto& entry : dataset.splits) {
    const std::vector<Sample>& samples = entry.second;
    std::vector<Problems> problems(samples.size());
    Progress progress("reading " + entry.first, samples.size(), "images");
    std::mutex progress_mutex;
    parallel_for(samples.size(), [&](std::size_t i) {
      cv::Mat image;
      if (problems[i].attempt(samples[i].image, 0, [&] { image = read_image(samples[i].image); }))
        sink(entry.first, i, image);
      const std::lock_guard lock(progress_mutex);
      progress.advance();
    });
    for (const Problems& found : problems) result.problems.append(found);
  }
  return result;
}

}  // namespace floret
