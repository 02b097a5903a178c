#include "dataset/dataset.hpp"

#include "core/log.hpp"
#include "dataset/inspect.hpp"
#include "dataset/survey.hpp"

namespace floret::dataset {

Dataset read_dataset(const fs::path& path, const std::vector<std::string>& splits) {
  Survey survey = survey_dataset(path, splits);
  survey.problems.enforce();
  for (const auto& [split, counts] : survey.counts) {
    if (counts.missing_labels > 0)
      log_info(fmt::format("{}: {} of {} images have no label file and count as background", split,
                           counts.missing_labels, counts.images));
    if (counts.clipped > 0) log_info(fmt::format("{}: clipped {} boxes to their images", split, counts.clipped));
  }
  return std::move(survey.dataset);
}

void visit_images(const Dataset& dataset, const ImageSink& sink) {
  Inspection images = inspect_images(dataset, sink);
  images.problems.append(leak_warnings(images.leaks));
  images.problems.enforce();
}

}  // namespace floret::dataset
