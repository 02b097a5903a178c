#include "train/training_run.hpp"

#include <torch/version.h>

#include "core/error.hpp"
#include "device/proven_path.hpp"
#include "train/epoch_text.hpp"
#include "train/run_setup.hpp"

namespace floret::training {
namespace {

/// So many steps in a row with a gradient that is not finite mean that the run has diverged.
constexpr int max_skipped_steps = 10;
/// In batches. Each check waits for the GPU.
constexpr int gpu_check_interval = 50;
/// How many augmented images the run's page shows.
constexpr int pictures_on_page = 8;

}  // namespace

TrainingRun::TrainingRun(TrainOptions options, const fs::path& folder, dataset::ImageCache& cache)
    : options_(std::move(options)),
      folder_(folder),
      runtime_(device::choose_runtime(device::with_proven_path(options_.runtime), device::Use::training)),
      validation_runtime_(device::choose_runtime(device::with_proven_path(options_.runtime), device::Use::inference)),
      stream_(runtime_.device),
      cache_(cache),
      dataset_(cache.dataset()),
      images_(training_images(cache, options_)),
      batches_per_epoch_(batches_in(images_.count(), options_.batch)),
      validator_(validator_for(cache, options_, "val")) {}

void TrainingRun::begin() {
  std::optional<nn::Weights> start;
  if (!options_.weights.empty()) start = nn::Weights::read(options_.weights);
  resolve_options(options_, dataset_, start ? &*start : nullptr);
  read_images();
  const auto network = initial_network(options_, images_, start ? &*start : nullptr).network;
  options_.model = network->config();
  for (std::string* file : {&options_.data, &options_.weights})
    if (!file->empty()) *file = fs::absolute(*file).lexically_normal().string();
  make_learner(network);

  history_.table = results_header(learner_->loss().term_names());
  folder_.write_config(options_.settings().values(),
                       {{"versions", {{"floret", FLORET_VERSION}, {"libtorch", TORCH_VERSION}, {"opencv", CV_VERSION}}},
                        {"runtime", runtime_.describe()},
                        {"data_hash", data_hash(dataset_)}});
  folder_.save(checkpoint(), std::nullopt, false);
}

void TrainingRun::restore(const Json& config) {
  if (!folder_.has_checkpoint()) return begin();
  if (config.value("data_hash", "") != data_hash(dataset_))
    reject(
        "the images or labels of {} have changed since this run began; start a new run, with --weights {} to keep "
        "what it learned",
        options_.data, (folder_.path() / "last.safetensors").string());
  resolve_options(options_, dataset_, nullptr);
  const Checkpoint saved = folder_.read_checkpoint();
  make_learner(std::make_shared<nn::Network>(options_.model));
  if (config.value("runtime", "") != runtime_.describe())
    log_warning(fmt::format("the run began on {}, so its weights may differ from an unbroken run's",
                            config.value("runtime", "")));
  with_origin("the saved state does not fit config.json", [&] { learner_->restore(saved.state); });
  history_ = saved.history;
  timing_ = saved.timing;
  read_images();
}

TrainSummary TrainingRun::run(const TrainCallbacks& callbacks) {
  Loader loader(options_, images_, learner_->loss(), runtime_, learner_->iteration());
  log_info(fmt::format("Training {} parameters on {} images at {}x{}, on {}", learner_->average().parameter_count(),
                       images_.count(), options_.input_size.width, options_.input_size.height, runtime_.describe()));
  TrainSummary summary{.names = dataset_.names, .first_step_seconds = clock_.seconds()};
  while (!history_.finished) {
    const Stopwatch epoch;
    summary.interrupted = !train_epoch(loader, callbacks.should_stop);
    working_seconds_ += epoch.seconds();
    if (summary.interrupted) {
      if (learner_->non_finite_part().empty()) save(false);
      break;
    }
    const EpochReport report = end_epoch();
    if (!callbacks.on_epoch) continue;
    folder_.flush();
    if (callbacks.on_epoch(report) == AfterEpoch::stop && !history_.finished) finish_early(report);
  }
  folder_.flush();

  if (!summary.interrupted) {
    // The best epoch may have come before an interruption.
    if (!best_) best_ = validator_.run(nn::Weights::read(folder_.best_weights()), validation_runtime_);
    summary.scores = best_->scores;
    write_page(loader);
  }
  summary.working_seconds = working_seconds_;
  summary.images = images_seen_;
  summary.best_epoch = history_.best_epoch;
  summary.epochs = epochs_done();
  summary.images_per_second = timing_.images_per_second();
  summary.seconds = timing_.seconds + clock_.seconds();
  if (runtime_.device.is_cuda())
    summary.peak_gpu_megabytes = (device::cuda::peak_bytes(runtime_.device) - loader.resident_bytes()) / 0x1p20;
  return summary;
}

void TrainingRun::make_learner(const std::shared_ptr<nn::Network>& network) {
  // A graph would silently freeze whatever a program's own code does on the host, such as counting steps.
  const bool is_replayable = network->is_replayable() && loss::shipped_box_loss(options_.loss.box);
  if (runtime_.graphs && !is_replayable && options_.runtime.path != "tuned") {
    log_info(
        "Training without CUDA graphs, since a registered module or box loss may differ from step to step. If "
        "none does, runtime.path=tuned is faster");
    runtime_.graphs = false;
  }
  learner_.emplace(options_, network, batches_per_epoch_, runtime_);
}

void TrainingRun::read_images() {
  cache_.decode();
  if (images_.held() < images_.count())
    log_info(fmt::format("{} of {} training images fit data.cache_gb; the rest are read as needed", images_.held(),
                         images_.count()));
}

bool TrainingRun::train_epoch(Loader& loader, const ShouldStop& should_stop) {
  const Stopwatch stopwatch;
  const int epoch = epochs_done();
  const std::size_t images = images_.count() - learner_->iteration() % batches_per_epoch_ * options_.batch;
  Progress progress(fmt::format("epoch {}/{}", epoch + 1, options_.epochs), images, "images");
  while (epochs_done() == epoch && !(should_stop && should_stop())) {
    const Batch batch = loader.next();
    learner_->learn(batch);
    progress.advance(batch[0].size(0));
    images_seen_ += batch[0].size(0);
    if (runtime_.device.is_cpu() || learner_->iteration() % gpu_check_interval == 0) check_divergence(false);
  }
  if (epochs_done() == epoch) return false;
  check_divergence(true);
  timing_.epoch_rates.push_back(images / stopwatch.seconds());
  return true;
}

void TrainingRun::check_divergence(bool at_epoch_end) {
  const bool had_no_finite_batch = at_epoch_end && std::isnan(learner_->epoch_terms().front().value);
  if (learner_->skipped_steps() < max_skipped_steps && !had_no_finite_batch) return;
  folder_.flush();
  throw std::runtime_error(
      fmt::format("training diverged in epoch {}: {}, batch after batch. The last good checkpoint is in {}. Try a "
                  "lower optimiser.lr{}",
                  (learner_->iteration() - 1) / batches_per_epoch_ + 1, learner_->non_finite_part(),
                  folder_.path().string(), runtime_.type == at::kHalf ? ", or bf16 or fp32" : ""));
}

EpochReport TrainingRun::end_epoch() {
  EpochReport report{.epoch = epochs_done(),
                     .epochs = options_.epochs,
                     .learning_rate = rates_at(options_, batches_per_epoch_, learner_->iteration() - 1).lr,
                     .losses = learner_->epoch_terms(),
                     .images_per_second = timing_.epoch_rates.back()};
  const bool is_last = report.epoch >= options_.epochs;
  const bool is_sound = is_last || learner_->non_finite_part().empty();
  if (is_sound && (is_last || report.epoch % options_.val_every == 0)) validate(report);
  history_.table += results_row(report);
  log_info(log_line(report));

  const int epochs_since_best = report.epoch - history_.best_epoch;
  const bool is_out_of_patience = report.scores && options_.patience > 0 && epochs_since_best >= options_.patience;
  history_.finished = is_last || is_out_of_patience;
  if (history_.finished && !is_last)
    log_info(fmt::format("Stopping: no better score in the {} epochs since epoch {}", epochs_since_best,
                         history_.best_epoch));
  if (is_sound) save(report.is_best, keep_folder());
  return report;
}

void TrainingRun::validate(EpochReport& report) {
  const Stopwatch validating;
  eval::Validation validation = validator_.run({learner_->average(), validation_runtime_});
  working_seconds_ += validating.seconds();
  const Scores& scores = report.scores.emplace(validation.scores);
  if (scores.all.f1 > 0) history_.confidence = std::max(scores.confidence, options_.val.min_score);

  const double fitness = nn::family_of(options_.model).fitness(scores.all);
  report.is_best = fitness > history_.best_fitness || history_.best_fitness == 0;
  if (!report.is_best) return;
  history_.best_epoch = report.epoch;
  history_.best_fitness = fitness;
  best_ = std::move(validation);
}

void TrainingRun::finish_early(EpochReport report) {
  if (!report.scores) {
    history_.table.resize(history_.table.size() - results_row(report).size());
    validate(report);
    history_.table += results_row(report);
  }
  log_info(fmt::format("Stopping after epoch {}, as the program asked", report.epoch));
  history_.finished = true;
  save(report.is_best, keep_folder());
}

std::string TrainingRun::keep_folder() const {
  const bool keeps = options_.keep_every > 0 && epochs_done() % options_.keep_every == 0;
  return keeps ? fmt::format("epoch-{}", epochs_done()) : "";
}

void TrainingRun::write_page(const Loader& loader) const {
  const std::string subtitle = fmt::format(
      "Epoch {} of {}, the best on the {} val images of {}. Seed {}, {}x{}, batch {}, on {}; config.json has every "
      "setting.",
      history_.best_epoch, epochs_done(), best_->results.size(), options_.data, options_.seed,
      options_.input_size.width, options_.input_size.height, options_.batch, runtime_.describe());
  write_file(folder_.path() / "report.html", report::to_html({fs::canonical(folder_.path()).filename().string(),
                                                              subtitle,
                                                              dataset_.names,
                                                              validator_.images(),
                                                              best_->results,
                                                              best_->scores,
                                                              {},
                                                              history_.table,
                                                              loader.first_pictures(pictures_on_page)}));
}

Checkpoint TrainingRun::checkpoint() const {
  return {learner_->save(), history_, {timing_.seconds + clock_.seconds(), timing_.epoch_rates}};
}

void TrainingRun::save(bool is_best, const std::string& keep_as) {
  Checkpoint saved = checkpoint();
  nn::Weights weights{
      options_.model,  dataset_.names, options_.input_size, history_.confidence, learner_->average_in(saved.state), {},
      options_.val.iou};
  folder_.save(std::move(saved), std::move(weights), is_best, keep_as);
}

TrainSummary train_or_resume(const TrainOptions& options, const fs::path& folder, dataset::ImageCache& cache,
                             const TrainCallbacks& callbacks) {
  if (!RunFolder::holds_run(folder)) {
    create_output_folder(folder);
    TrainingRun run(options, folder, cache);
    run.begin();
    return run.run(callbacks);
  }
  TrainingRun run(RunFolder::read_options(folder).with_hardware_of(options), folder, cache);
  run.restore(RunFolder::read_config(folder));
  return run.run(callbacks);
}

}  // namespace floret::training
