#include "train/trainer.hpp"

#include <torch/version.h>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/shipped.hpp"
#include "ops/streams.hpp"
#include "train/loader.hpp"
#include "train/proven_path.hpp"
#include "train/run_folder.hpp"
#include "train/run_setup.hpp"

namespace floret {
namespace {

constexpr int max_skipped_steps = 10;
constexpr int gpu_check_interval = 50;  // each check waits for the device

/// One sitting of a run: from its start or a checkpoint, to its end or an interruption.
class Sitting {
 public:
  Sitting(TrainOptions options, const fs::path& folder, ImageCache& cache)
      : options_(std::move(options)),
        folder_(folder),
        runtime_(choose_runtime(with_proven_path(options_.runtime), Use::training)),
        validation_runtime_(choose_runtime(with_proven_path(options_.runtime), Use::inference)),
        stream_(runtime_.device),
        cache_(cache),
        dataset_(cache.dataset()),
        images_(training_images(cache, options_)),
        batches_per_epoch_(batches_in(images_.count(), options_.batch)),
        validator_(validator_for(cache, options_, "val")) {}

  void begin() {
    std::optional<nn::Weights> start;
    if (!options_.weights.empty()) start = nn::Weights::read(options_.weights);
    resolve_options(options_, dataset_, start ? &*start : nullptr);
    read_images();
    const auto network = initial_network(options_, images_, start ? &*start : nullptr).network;
    options_.model = network->config();
    for (std::string* file : {&options_.data, &options_.weights})
      if (!file->empty()) *file = fs::absolute(*file).lexically_normal().string();
    make_learner(network);

    const auto [first, second, third] = learner_->loss().term_names();
    history_.table =
        fmt::format("epoch,lr,{}_loss,{}_loss,{}_loss,precision,recall,f1,ap50,ap50_95\n", first, second, third);
    folder_.write_config(
        options_.settings().values(),
        {{"versions", {{"floret", FLORET_VERSION}, {"libtorch", TORCH_VERSION}, {"opencv", CV_VERSION}}},
         {"runtime", runtime_.describe()},
         {"data_hash", data_hash(dataset_)}});
    folder_.save(checkpoint(), std::nullopt, false);
  }

  void pick_up(const Json& config) {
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
    history_ = saved.history, timing_ = saved.timing;
    read_images();
  }

  TrainSummary run(const ShouldStop& should_stop) {
    Loader loader(options_, images_, learner_->loss(), runtime_, learner_->iteration());
    log_info(fmt::format("Training {} parameters on {} images at {}x{}, on {}", learner_->average().parameter_count(),
                         images_.count(), options_.input_size.width, options_.input_size.height, runtime_.describe()));
    TrainSummary summary{.names = dataset_.names, .first_step_seconds = clock_.seconds()};
    while (!history_.finished && !summary.interrupted) {
      const Stopwatch epoch;
      summary.interrupted = !train_epoch(loader, should_stop);
      working_seconds_ += epoch.seconds();
      if (!summary.interrupted)
        end_epoch();
      else if (learner_->fault().empty())
        save(false);
    }
    folder_.flush();

    if (!summary.interrupted) {
      // An earlier sitting had the best epoch.
      if (!best_) best_ = validator_.run(nn::Weights::read(folder_.best_weights()), validation_runtime_);
      summary.scores = best_->scores;
      write_page(loader);
    }
    summary.working_seconds = working_seconds_, summary.images = images_seen_;
    summary.best_epoch = history_.best_epoch, summary.epochs = epochs_done();
    summary.images_per_second = timing_.images_per_second();
    summary.seconds = timing_.seconds + clock_.seconds();
    if (runtime_.device.is_cuda())
      summary.peak_gpu_megabytes = (cuda::peak_bytes(runtime_.device) - loader.resident_bytes()) / 0x1p20;
    return summary;
  }

 private:
  int epochs_done() const { return static_cast<int>(learner_->iteration() / batches_per_epoch_); }

  void make_learner(const std::shared_ptr<nn::Network>& network) {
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

  void read_images() {
    cache_.decode();
    if (images_.held() < images_.count())
      log_info(fmt::format("{} of {} training images fit data.cache_gb; the rest are read as needed", images_.held(),
                           images_.count()));
  }

  /// Returns whether it reached the epoch's end.
  bool train_epoch(Loader& loader, const ShouldStop& should_stop) {
    const Stopwatch stopwatch;
    const int epoch = epochs_done();
    const std::size_t images = images_.count() - learner_->iteration() % batches_per_epoch_ * options_.batch;
    Progress progress(fmt::format("epoch {}/{}", epoch + 1, options_.epochs), images, "images");
    while (epochs_done() == epoch && !(should_stop && should_stop())) {
      const Batch batch = loader.next();
      learner_->learn(batch);
      progress.advance(batch[0].size(0));
      images_seen_ += batch[0].size(0);
      if (runtime_.device.is_cpu() || learner_->iteration() % gpu_check_interval == 0) check_health(false);
    }
    if (epochs_done() == epoch) return false;
    check_health(true);
    timing_.epoch_rates.push_back(images / stopwatch.seconds());
    return true;
  }

  void check_health(bool at_epoch_end) {
    if (learner_->skipped_steps() < max_skipped_steps && !(at_epoch_end && std::isnan(learner_->epoch_terms()[0])))
      return;
    folder_.flush();
    throw std::runtime_error(
        fmt::format("training diverged in epoch {}: {}, batch after batch. The last good checkpoint is in {}. Try a "
                    "lower optimiser.lr{}",
                    (learner_->iteration() - 1) / batches_per_epoch_ + 1, learner_->fault(), folder_.path().string(),
                    runtime_.type == at::kHalf ? ", or bf16 or fp32" : ""));
  }

  void end_epoch() {
    const int epoch = epochs_done();
    const bool is_last = epoch >= options_.epochs, is_sound = is_last || learner_->fault().empty();
    const auto terms = learner_->epoch_terms();
    const auto names = learner_->loss().term_names();
    history_.table +=
        fmt::format("{},{:.6g}", epoch, rates_at(options_, batches_per_epoch_, learner_->iteration() - 1).lr);
    std::string line = fmt::format("epoch {}/{}", epoch, options_.epochs);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      history_.table += fmt::format(",{:.5f}", terms[i]);
      line += fmt::format("  {} {:.4f}", names[i], terms[i]);
    }

    bool is_best = false;
    if (is_sound && (is_last || epoch % options_.val_every == 0)) {
      const Stopwatch validating;
      Validation validation = validator_.run({learner_->average(), validation_runtime_});
      working_seconds_ += validating.seconds();
      const Score all = validation.scores.all;
      history_.table += fmt::format(",{:.5f},{:.5f},{:.5f},{:.5f},{:.5f}\n", all.precision, all.recall, all.f1,
                                    all.ap50, all.ap50_95);
      is_best = record(validation.scores);
      if (is_best) best_ = std::move(validation);
      line += fmt::format("  AP50 {:.3f}  AP50-95 {:.3f}", all.ap50, all.ap50_95);
    } else {
      history_.table += ",,,,,\n";
    }
    log_info(fmt::format("{}  {:.1f} images/s", line, timing_.epoch_rates.back()));
    if (history_.finished && !is_last)
      log_info(fmt::format("Stopping: no better score in the {} epochs since epoch {}", epoch - history_.best_epoch,
                           history_.best_epoch));
    const bool keeps = options_.keep_every > 0 && epoch % options_.keep_every == 0;
    if (is_sound) save(is_best, keeps ? fmt::format("epoch-{}", epoch) : "");
  }

  /// Returns whether these are the best scores yet.
  bool record(const Scores& scores) {
    const double fitness =
        options_.model.is_v5() ? 0.1 * scores.all.ap50 + 0.9 * scores.all.ap50_95 : scores.all.ap50_95;
    const bool is_best = fitness > history_.best_fitness || history_.best_fitness == 0;
    if (is_best) history_.best_epoch = epochs_done(), history_.best_fitness = fitness;
    if (scores.all.f1 > 0) history_.confidence = std::max(scores.confidence, options_.val.min_score);
    history_.finished = epochs_done() >= options_.epochs ||
                        (options_.patience > 0 && epochs_done() - history_.best_epoch >= options_.patience);
    return is_best;
  }

  void write_page(const Loader& loader) const {
    const std::string subtitle = fmt::format(
        "Epoch {} of {}, the best on the {} val images of {}. Seed {}, {}x{}, batch {}, on {}; config.json has every "
        "setting.",
        history_.best_epoch, epochs_done(), best_->results.size(), options_.data, options_.seed,
        options_.input_size.width, options_.input_size.height, options_.batch, runtime_.describe());
    write_file(folder_.path() / "report.html", to_html({fs::canonical(folder_.path()).filename().string(),
                                                        subtitle,
                                                        dataset_.names,
                                                        validator_.images(),
                                                        best_->results,
                                                        best_->scores,
                                                        {},
                                                        history_.table,
                                                        loader.first_pictures(8)}));
  }

  Checkpoint checkpoint() const {
    return {learner_->save(), history_, {timing_.seconds + clock_.seconds(), timing_.epoch_rates}};
  }

  void save(bool is_best, const std::string& keep_as = "") {
    Checkpoint saved = checkpoint();
    nn::Weights weights{options_.model,
                        dataset_.names,
                        options_.input_size,
                        history_.confidence,
                        learner_->average_in(saved.state),
                        {},
                        options_.val.iou};
    folder_.save(std::move(saved), std::move(weights), is_best, keep_as);
  }

  Stopwatch clock_;
  TrainOptions options_;
  RunFolder folder_;
  Runtime runtime_;
  Runtime validation_runtime_;  ///< That of `floret val`, so that both give the same scores
  OwnStream stream_;
  ImageCache& cache_;
  const Dataset& dataset_;
  const ImageStore& images_;
  std::int64_t batches_per_epoch_;
  Validator validator_;
  std::optional<Learner> learner_;
  RunHistory history_;
  RunTiming timing_;
  double working_seconds_ = 0;
  std::int64_t images_seen_ = 0;
  std::optional<Validation> best_;
};

ImageCache open_data(const TrainOptions& options) {
  return {read_dataset(options.data, {"train", "val"}), options.val.cache_gb};
}

TrainOptions saved_options(const Json& config, const fs::path& folder) {
  TrainOptions options;
  options.settings().apply(config["settings"], (folder / "config.json").string());
  return options;
}

}  // namespace

TrainSummary train(TrainOptions options, const fs::path& folder, const ShouldStop& should_stop) {
  options.settings().check();
  if (RunFolder::holds_run(folder))
    reject("{0} already holds a run; continue it with --resume {0}, or choose a new folder", folder.string());
  create_output_folder(folder);
  ImageCache cache = open_data(options);
  return train_or_resume(options, folder, cache, should_stop);
}

TrainSummary train_or_resume(const TrainOptions& options, const fs::path& folder, ImageCache& cache,
                             const ShouldStop& should_stop) {
  if (!RunFolder::holds_run(folder)) {
    create_output_folder(folder);
    Sitting sitting(options, folder, cache);
    sitting.begin();
    return sitting.run(should_stop);
  }
  const Json config = RunFolder::read_config(folder);
  Sitting sitting(saved_options(config, folder).placed_as(options), folder, cache);
  sitting.pick_up(config);
  return sitting.run(should_stop);
}

TrainSummary resume(const fs::path& folder, const std::vector<std::string>& changes, const ShouldStop& should_stop) {
  const TrainOptions saved = saved_options(RunFolder::read_config(folder), folder);
  TrainOptions options = saved;
  const SettingTable table = options.settings();
  for (const std::string& change : changes) {
    table.assign(change);
    if (saved.placed_as(options).settings().values() != table.values())
      reject("{} would change the run; a resumed run keeps its settings. Start a new run with --weights instead",
             change);
  }
  ImageCache cache = open_data(options);
  return train_or_resume(options, folder, cache, should_stop);
}

ModelConfig architecture_of(const fs::path& weights) {
  ModelConfig model = nn::Weights::read(weights).model;
  model.classes.reset();
  model.anchors.clear();
  return model;
}

TrainOptions options_for(const std::string& model, const std::string& weights, const std::string& recipe) {
  if (const fs::path extension = fs::path(model).extension(); extension == ".pt" || extension == ".safetensors") {
    if (!weights.empty()) reject("the model {} is a weights file, so it does not go with --weights", model);
    return options_for("", model, recipe);
  }
  TrainOptions options{.weights = weights};
  if (!model.empty())
    options.settings().apply(load_config("models", model), model);
  else if (!weights.empty())
    options.model = architecture_of(weights);
  else
    reject("give --model, or --weights to take the model from");
  options.settings().apply(load_config("recipes", recipe), recipe);
  return options;
}

}  // namespace floret
