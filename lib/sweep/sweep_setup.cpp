#include "sweep/sweep_setup.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/log.hpp"
#include "dataset/convert/coco_results.hpp"
#include "dataset/inspect.hpp"
#include "dataset/survey.hpp"
#include "eval/model_info.hpp"
#include "train/run_setup.hpp"

namespace floret::sweeps {
namespace {

dataset::Dataset read_all_splits(const fs::path& data) {
  // Many public sets ship their test images without labels.
  const auto counts = dataset::survey_dataset(data, {}).counts;
  const bool has_labelled_test = counts.contains("test") && counts.at("test").missing_labels < counts.at("test").images;
  dataset::Dataset dataset =
      has_labelled_test ? dataset::read_dataset(data, {}) : dataset::read_dataset(data, {"train", "val"});
  for (const char* split : {"train", "val"})
    if (!dataset.splits.contains(split)) reject("{} has no {} split", data.string(), split);
  return dataset;
}

struct CheckedRow {
  report::RowCosts costs;
  std::string start;  ///< Its recipe and its first weights
};

/// Builds the row's network and runs it once, which also measures it.
CheckedRow check_row(const PlannedRow& row, dataset::ImageCache& cache) {
  TrainOptions options = row.options;
  std::optional<nn::Weights> start;
  if (!options.weights.empty()) start = nn::Weights::read(options.weights);
  training::resolve_options(options, cache.dataset(), start ? &*start : nullptr);
  std::string origin = "from scratch";
  if (start) {
    const double share =
        training::initial_network(options, training::training_images(cache, options), &*start).loaded_share;
    origin = fmt::format("with {:.1f}% of the parameters from {}", 100 * share, options.weights);
  }
  const eval::ModelInfo info = eval::describe_model(options.model, options.input_size);
  return {{.parameters = info.parameters, .gflops = info.gflops}, fmt::format("the {} recipe, {}", row.recipe, origin)};
}

/// What the rows have in common of the settings that a reader needs first.
std::string shared_settings(std::vector<PlannedRow> rows) {
  std::vector<Json> settings(rows.size());
  std::ranges::transform(rows, settings.begin(), [](PlannedRow& row) { return row.options.settings().values(); });
  std::string text;
  for (const char* key : {"epochs", "imgsz", "batch"}) {
    const Json& value = settings[0]["train"][key];
    if (std::ranges::all_of(settings, [&](const Json& other) { return other["train"][key] == value; }))
      text += fmt::format("{} {}, ", key, value.is_string() ? value.get<std::string>() : to_text(value));
  }
  return text;
}

}  // namespace

PreparedSweep::PreparedSweep(const SweepOptions& options)
    : plan_(plan_sweep(options)),
      cache_(read_all_splits(options.data), plan_.rows[0].options.val.cache_gb),
      folder_(options.folder, true),
      split_(cache_.dataset().splits.contains("test") ? "test" : "val") {
  const std::vector<dataset::Sample>& scored = cache_.dataset().splits.at(split_);
  if (std::ranges::all_of(scored, [](const dataset::Sample& sample) { return sample.labels.empty(); })) split_ = "val";
  for (const PlannedRow& row : plan_.rows) {
    if (row.options.val.ap != plan_.rows[0].options.val.ap)
      reject("the rows differ in val.ap, so they cannot be compared");
    training::training_images(cache_, row.options);
    for (const std::string& split : {std::string("val"), split_}) training::validator_for(cache_, row.options, split);
  }
  cache_.decode();
  record(describe());
}

SweepRecord PreparedSweep::describe() {
  const dataset::Dataset& dataset = cache_.dataset();
  const TrainOptions& first = plan_.rows[0].options;
  SweepRecord record{
      .title = plan_.title,
      .subtitle =
          fmt::format("On the {} {} images of {}: {}seed{} {}.", dataset.splits.at(split_).size(), split_, first.data,
                      shared_settings(plan_.rows), plan_.seeds.size() > 1 ? "s" : "", fmt::join(plan_.seeds, ", ")),
      .data = fs::absolute(first.data).lexically_normal().string(),
      .data_hash = training::data_hash(dataset, dataset::split_order(dataset)),
      .names = dataset.names,
      .switches = plan_.switches,
      .has_weighted_score = plan_.has_weighted_score,
      .default_recipe = plan_.default_recipe};
  if (!plan_.note.empty()) record.notes.push_back(plan_.note);
  record.notes.push_back(
      fmt::format("AP is by the {} method. Each run's epoch and confidence were chosen on val{}.", first.val.ap,
                  split_ == "val" ? ". The set has no labelled test split, so the scores lean high" : ""));
  std::vector<std::string> starts;
  for (const PlannedRow& row : plan_.rows) {
    const CheckedRow checked =
        with_origin(fmt::format("row '{}'", printable(row.name)), [&] { return check_row(row, cache_); });
    record.rows.push_back({row.name, row.switches, checked.costs});
    starts.push_back(checked.start);
  }
  if (std::ranges::count(starts, starts[0]) == std::ssize(starts))
    record.notes.push_back(fmt::format("Each row was trained by {}.", starts[0]));
  else
    for (std::size_t i = 0; i < starts.size(); ++i)
      record.notes.push_back(fmt::format("{} was trained by {}.", plan_.rows[i].name, starts[i]));
  for (const OutsideRow& row : plan_.others) {
    record.rows.push_back({row.name, {}, row.costs, {}, score_outsider(row).to_json()});
    record.notes.push_back(
        fmt::format("{} is scored from its detections. Its costs are as the sweep's file gives them.", row.name));
  }
  return record;
}

report::RunResult PreparedSweep::score_outsider(const OutsideRow& row) {
  TrainOptions options = plan_.rows[0].options;
  const auto score = [&](const std::string& split) {
    if (!row.files.contains(split)) reject("'{}' needs its detections on {}", printable(row.name), split);
    return training::validator_for(cache_, options, split)
        .judge(
            dataset::read_coco_results(row.files.at(split), cache_.dataset().splits.at(split), cache_.dataset().names))
        .scores;
  };
  if (split_ != "val") options.val.confidence = score("val").confidence;
  return report::RunResult::of(score(split_));
}

void PreparedSweep::record(SweepRecord record) {
  FileLock lock = folder_.lock();
  lock.lock();
  const SweepRecord before = folder_.read_record();
  record.runs = before.runs;
  RunNames names(record);
  const auto some_run_has = [&](const char* file) {
    return std::ranges::any_of(before.runs,
                               [&](const auto& run) { return fs::exists(folder_.path() / run.first / file); });
  };
  if (some_run_has("results.csv") && before.data_hash != record.data_hash)
    reject("the runs in {} had other images or labels; choose a new folder", folder_.path().string());
  // Runs that never got through an epoch, as with too large a batch, do not hold the folder to their settings.
  if (some_run_has("last.safetensors") &&
      std::ranges::none_of(plan_.rows, [&](const PlannedRow& row) { return names.difference(row.options).empty(); }))
    reject("{} holds a sweep that shares no row with this one: {}. Give the same options, or a new folder",
           folder_.path().string(), names.difference(plan_.rows[0].options));
  for (const int seed : plan_.seeds) {
    for (std::size_t i = 0; i < plan_.rows.size(); ++i) {
      PlannedRun run{"", plan_.rows[i].options};
      run.options.seed = seed;
      run.name = names.name(plan_.rows[i].name, run.options);
      record.rows[i].runs[seed] = run.name;
      if (std::ranges::count(runs_, run.name, &PlannedRun::name) == 0)
        runs_.push_back(std::move(run));
      else if (seed == plan_.seeds[0])
        log_warning(fmt::format("row '{}' has the settings of an earlier one", printable(plan_.rows[i].name)));
    }
  }
  folder_.write_record(record);
}

}  // namespace floret::sweeps
