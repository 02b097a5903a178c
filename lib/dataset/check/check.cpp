#include "dataset/check/check.hpp"

#include <algorithm>
#include <functional>

#include "core/error.hpp"
#include "dataset/check/check_summary.hpp"
#include "dataset/check/contact_sheet.hpp"
#include "dataset/dataset_writer.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

BoxSizes measure_boxes(const Inspection& images, cv::Size input) {
  std::vector<double> sides;
  for (std::size_t i = 0; i < images.samples.size(); ++i) {
    const cv::Size2d size = images.sizes[i];
    if (size.empty()) continue;
    const double scale = std::min(input.width / size.width, input.height / size.height);
    for (const Label& label : images.samples[i]->labels)
      sides.push_back(scale * std::min(label.box.width() * size.width, label.box.height() * size.height));
  }
  std::ranges::sort(sides);
  BoxSizes result{input, static_cast<int>(sides.size()), sides.empty() ? 0 : sides[sides.size() / 2]};
  constexpr double rounding = 0.01;  // a side of exactly one stride must not fall under it
  for (std::size_t i = 0; i < head_strides.size(); ++i)
    result.under_stride[i] = std::ranges::lower_bound(sides, head_strides[i] - rounding) - sides.begin();
  return result;
}

}  // namespace

CheckReport check_dataset(const fs::path& path, const CheckOptions& options) {
  if (options.input.empty())
    reject("the input size is {}x{}; it must be positive", options.input.width, options.input.height);
  const Survey survey = survey_dataset(path, {});
  const Dataset& dataset = survey.dataset;
  if (!options.out.empty()) create_folder_outside(options.out, dataset.folders);
  ContactSheet sheet(dataset);
  const Inspection images =
      inspect_images(dataset, options.out.empty() ? ImageSink{} : std::bind_front(&ContactSheet::offer, &sheet));

  CheckReport report{.names = dataset.names,
                     .splits = split_order(dataset),
                     .counts = survey.counts,
                     .sizes = measure_boxes(images, options.input),
                     .problems = survey.problems,
                     .leaks = images.leaks};
  report.problems.append(images.problems);
  for (const auto& [split, samples] : dataset.splits) {
    std::vector<int>& boxes = report.class_boxes[split] = std::vector<int>(dataset.names.size());
    for (const Sample& sample : samples)
      for (const Label& label : sample.labels) ++boxes[label.class_id];
  }
  if (!options.out.empty()) {
    image::write_image(options.out / "contact_sheet.jpg", sheet.image());
    write_file(options.out / "check.json", to_text(to_json(report), 2) + '\n');
  }
  return report;
}

}  // namespace floret::dataset
