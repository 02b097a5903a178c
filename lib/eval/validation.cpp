#include "eval/validation.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "dataset/convert/coco_results.hpp"
#include "dataset/tags.hpp"
#include "eval/validator.hpp"
#include "nn/weights.hpp"
#include "report/run_page.hpp"

namespace floret {
namespace {

/// The model's number for each class of the data.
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

Validation run_weights(const Validator& validator, const nn::Weights& weights, const RuntimeOptions& options) {
  const Runtime runtime = choose_runtime(options, Use::inference);
  nn::ActivationRanges ranges = usable_int8_ranges(weights, options.precision, runtime);
  log_info(fmt::format("Validating {} images on {}{}", validator.images().count(), runtime.describe(),
                       ranges.empty() ? "" : ", int8 convolutions"));
  return validator.run(weights, runtime, std::move(ranges));
}

TagScore score_tag(const TagGroup& group, const Validation& whole) {
  std::vector<ImageResult> some(group.images.size());
  std::ranges::transform(group.images, some.begin(), [&](std::size_t image) { return whole.results[image]; });
  return {group.column, group.value, some.size(),
          score_detections(some, std::ssize(whole.scores.classes), whole.scores.method, whole.scores.confidence)};
}

void write_validation(const ValidationRequest& request, const ValidationSummary& summary, const ImageStore& images,
                      const std::vector<ImageResult>& results) {
  write_file(request.out / "scores.json", to_text(to_json(summary), 2) + '\n');
  const auto [labels, detections] = as_coco(images.samples(), results, summary.names);
  write_file(request.out / "labels.json", to_text(labels) + '\n');
  write_file(request.out / "detections.json", to_text(detections) + '\n');
  write_file(request.out / "report.html",
             to_html({(request.weights.empty() ? request.detections.detections : request.weights).string(),
                      fmt::format("{} {} images of {}", summary.images, summary.split, request.data.string()),
                      summary.names, images, results, summary.scores, summary.tags}));
}

}  // namespace

void ValidationOptions::declare(SettingTable& table) {
  table.add("val.ap", ap, {"coco", "ultralytics"}, "COCO's definition of AP, or Ultralytics' whole procedure");
  table.add("val.min_score", min_score, {0, 1}, "detections above this score count towards AP");
  table.add("val.iou", iou, {0, 1}, "overlap that suppresses a box; auto is the weights' own, or 0.7 (v8), 0.6 (v5)");
  table.add("val.max_detections", max_detections, {1},
            "most boxes an image; auto is 300, or three times the most labels in an image if that is more");
  table.add("val.confidence", confidence, {0, 1},
            "where P, R and F1 are taken; auto is where F1 peaks, and on test the weights' own");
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

Dataset with_model_classes(Dataset dataset, const std::vector<std::string>& names) {
  const std::vector<int> numbers = model_classes(dataset.names, names);
  for (Sample& sample : dataset.splits.begin()->second) {
    std::erase_if(sample.crowds, [&](const Label& crowd) { return crowd.class_id >= std::ssize(numbers); });
    for (auto* labels : {&sample.labels, &sample.crowds})
      for (Label& label : *labels) label.class_id = numbers[label.class_id];
  }
  dataset.names = names;
  return dataset;
}

Json to_json(const ValidationSummary& summary) {
  Json json = to_json(summary.scores, summary.names);
  json.update({{"images", summary.images}, {"split", summary.split}, {"max_detections", summary.max_detections}});
  for (const auto& [column, value, images, scores] : summary.tags) {
    json["tags"].push_back(to_json(scores, summary.names));
    json["tags"].back().update({{"column", column}, {"value", value}, {"images", images}});
  }
  return json;
}

ValidationSummary validate(ValidationRequest request) {
  request.settings().check();
  if (request.weights.empty() == request.detections.detections.empty())
    reject("--weights is required, or else --detections, but not both");
  if (!request.weights.empty() && !request.detections.labels.empty()) reject("--coco-labels needs --detections");
  if (!request.out.empty()) create_output_folder(request.out);
  const bool runs_model = !request.weights.empty();
  const nn::Weights weights = runs_model ? nn::Weights::read(request.weights) : nn::Weights{};
  const Dataset dataset = read_dataset(request.data, {request.split});
  const auto& [split, samples] = *dataset.splits.begin();
  const auto groups = request.tags.empty() ? std::vector<TagGroup>{} : read_tags(request.tags, samples);

  if (!request.options.iou) request.options.iou = weights.iou;
  // Choosing the confidence on the test split would flatter P, R and F1. Ultralytics' procedure does just that.
  if (!request.options.confidence && split == "test" && request.options.ap == "coco")
    request.options.confidence = weights.confidence;
  const double cache_gb = runs_model ? request.options.cache_gb : 0;  // detections need only the images' sizes
  ImageCache cache(runs_model ? with_model_classes(dataset, weights.names) : dataset, cache_gb);
  const Validator validator(request.options, cache, split, request.input_size.value_or(weights.input_size),
                            nn::family_of(weights.model));
  cache.decode();
  const Validation validation = runs_model
                                    ? run_weights(validator, weights, request.runtime)
                                    : validator.judge(read_coco_results(request.detections, samples, dataset.names));

  ValidationSummary summary{validation.scores, cache.dataset().names, samples.size(), validator.max_detections(),
                            split};
  for (const TagGroup& group : groups) summary.tags.push_back(score_tag(group, validation));
  if (!request.out.empty()) write_validation(request, summary, validator.images(), validation.results);
  return summary;
}

}  // namespace floret
