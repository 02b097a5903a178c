#include "eval/validation.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "eval/validator.hpp"
#include "nn/weights.hpp"

namespace floret {
namespace {

/// The model's number for each class of the data: by name where the names allow it, else by position.
std::vector<int> model_classes(const std::vector<std::string>& data, const std::vector<std::string>& model) {
  std::vector<int> numbers(data.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (data == model) return numbers;
  if (std::ranges::all_of(data, [&](const std::string& name) { return std::ranges::count(model, name) == 1; })) {
    for (std::size_t i = 0; i < data.size(); ++i) numbers[i] = std::ranges::find(model, data[i]) - model.begin();
    return numbers;
  }
  const auto listed = [](const auto& names) {
    return printable(fmt::format("{}{}", fmt::join(names.begin(), names.begin() + std::min<int>(names.size(), 5), ", "),
                                 names.size() > 5 ? ", …" : ""));
  };
  if (data.size() != model.size())
    reject("the data set has {} classes ({}), but the model has {} ({})", data.size(), listed(data), model.size(),
           listed(model));
  log_warning(fmt::format("the data set's classes ({}) are matched to the model's ({}) by number", listed(data),
                          listed(model)));
  return numbers;
}

}  // namespace

void ValidationOptions::declare(SettingTable& table) {
  table.add("val.ap", ap, {"coco", "ultralytics"}, "COCO's definition of AP, or Ultralytics' whole procedure");
  table.add("val.min_score", min_score, {0, 1}, "detections above this score count towards AP");
  table.add("val.iou", iou, {0, 1}, "overlap that suppresses a box; auto is 0.7 for v8 and 0.6 for v5");
  table.add("val.max_detections", max_detections, {1},
            "most boxes an image; auto is 300, or three times the most labels in an image if that is more");
  table.add("val.confidence", confidence, {0, 1}, "where P, R and F1 are taken; auto is where F1 peaks");
  table.add("val.batch", batch, {1, 1024}, "images at a time; auto is 4 on the CPU and 32 on a GPU");
  table.add("data.cache_gb", cache_gb, {0, 1e6}, "host memory for decoded images; the rest are read when needed");
}

SettingTable ValidationRequest::settings() {
  SettingTable table;
  declare_input_size(table, "val.imgsz", input_size);
  options.declare(table);
  runtime.declare(table);
  return table;
}

ValidationSummary validate(ValidationRequest request) {
  request.settings().check();
  const Runtime runtime = choose_runtime(request.runtime, Use::inference);
  const nn::Weights weights = nn::Weights::read(request.weights);
  const Dataset dataset = read_dataset(request.data, {request.split});
  const std::vector<int> numbers = model_classes(dataset.names, weights.names);
  std::vector<Sample> samples = dataset.splits.begin()->second;
  for (Sample& sample : samples)
    for (Label& label : sample.labels) label.class_id = numbers[label.class_id];

  const std::size_t images = samples.size();
  const cv::Size size = request.input_size.value_or(weights.input_size);
  Validator validator(request.options, std::move(samples), size, weights.model.is_v5(),
                      make_budget(request.options.cache_gb));
  visit_images(dataset,
               [&](const std::string&, std::size_t index, const cv::Mat& image) { validator.add(index, image); });
  const auto network = weights.build();
  network->to(runtime.device);
  Engine engine(*network, runtime, usable_int8_ranges(weights, request.runtime.precision, runtime));
  log_info(fmt::format("Validating {} images at {}x{} on {}", images, size.width, size.height, engine.describe()));
  return {validator.run(std::move(engine)), weights.names, images, validator.max_detections()};
}

}  // namespace floret
