#include <floret/validate.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "dataset/convert/coco_results.hpp"
#include "dataset/tags.hpp"
#include "eval/model_classes.hpp"
#include "eval/validator.hpp"
#include "nn/weights.hpp"
#include "report/run_page.hpp"

namespace floret {
namespace {

eval::Validation run_weights(const eval::Validator& validator, const nn::Weights& weights,
                             const RuntimeOptions& options) {
  const device::Runtime runtime = device::choose_runtime(options, device::Use::inference);
  nn::ActivationRanges ranges = eval::usable_int8_ranges(weights, options.precision, runtime);
  log_info(fmt::format("Validating {} images on {}{}", validator.images().count(), runtime.describe(),
                       ranges.empty() ? "" : ", int8 convolutions"));
  return validator.run(weights, runtime, std::move(ranges));
}

TagScore score_tag(const dataset::TagGroup& group, const eval::Validation& whole) {
  std::vector<ImageResult> some(group.images.size());
  std::ranges::transform(group.images, some.begin(), [&](std::size_t image) { return whole.results[image]; });
  return {
      group.column, group.value, some.size(),
      metrics::score_detections(some, std::ssize(whole.scores.classes), whole.scores.method, whole.scores.confidence)};
}

void write_validation(const ValidationRequest& request, const ValidationSummary& summary,
                      const dataset::ImageStore& images, const std::vector<ImageResult>& results) {
  write_file(request.out / "scores.json", to_text(to_json(summary), 2) + '\n');
  const auto [labels, detections] = dataset::as_coco(images.samples(), results, summary.names);
  write_file(request.out / "labels.json", to_text(labels) + '\n');
  write_file(request.out / "detections.json", to_text(detections) + '\n');
  write_file(request.out / "report.html",
             report::to_html({(request.weights.empty() ? request.detections.detections : request.weights).string(),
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
  image::declare_input_size(table, "val.imgsz", input_size);
  options.declare(table);
  runtime.declare(table);
  return table;
}

Json to_json(const ValidationSummary& summary) {
  Json json = metrics::to_json(summary.scores, summary.names);
  json.update({{"images", summary.images}, {"split", summary.split}, {"max_detections", summary.max_detections}});
  for (const auto& [column, value, images, scores] : summary.tags) {
    json["tags"].push_back(metrics::to_json(scores, summary.names));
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
  const dataset::Dataset dataset = dataset::read_dataset(request.data, {request.split});
  const auto& [split, samples] = *dataset.splits.begin();
  const auto groups =
      request.tags.empty() ? std::vector<dataset::TagGroup>{} : dataset::read_tags(request.tags, samples);

  if (!request.options.iou) request.options.iou = weights.iou;
  // Choosing the confidence on the test split would flatter P, R and F1. Ultralytics' procedure does just that.
  if (!request.options.confidence && split == "test" && request.options.ap == "coco")
    request.options.confidence = weights.confidence;
  const double cache_gb = runs_model ? request.options.cache_gb : 0;  // detections need only the images' sizes
  dataset::ImageCache cache(runs_model ? eval::with_model_classes(dataset, weights.names) : dataset, cache_gb);
  const eval::Validator validator(request.options, cache, split, request.input_size.value_or(weights.input_size),
                                  nn::family_of(weights.model));
  cache.decode();
  const eval::Validation validation =
      runs_model ? run_weights(validator, weights, request.runtime)
                 : validator.judge(dataset::read_coco_results(request.detections, samples, dataset.names));

  ValidationSummary summary{validation.scores, cache.dataset().names, samples.size(), validator.max_detections(),
                            split};
  for (const dataset::TagGroup& group : groups) summary.tags.push_back(score_tag(group, validation));
  if (!request.out.empty()) write_validation(request, summary, validator.images(), validation.results);
  return summary;
}

}  // namespace floret
