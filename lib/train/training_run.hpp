#pragma once

#include <floret/train.hpp>

#include "core/log.hpp"
#include "device/streams.hpp"
#include "eval/validator.hpp"
#include "train/loader.hpp"
#include "train/run_folder.hpp"

namespace floret::training {

/// The loop over epochs: from a run's start or a checkpoint, to its end or an interruption.
class TrainingRun {
 public:
  TrainingRun(TrainOptions options, const fs::path& folder, dataset::ImageCache& cache);

  // Call one of these two, and then `run`.

  void begin();
  /// `config` is the folder's config.json.
  void restore(const Json& config);

  TrainSummary run(const TrainCallbacks& callbacks);

 private:
  int epochs_done() const { return static_cast<int>(learner_->iteration() / batches_per_epoch_); }
  void make_learner(const std::shared_ptr<nn::Network>& network);
  void read_images();

  /// Returns whether it reached the epoch's end.
  bool train_epoch(Loader& loader, const ShouldStop& should_stop);
  /// Throws if the loss or the gradient has stayed non-finite.
  void check_divergence(bool at_epoch_end);

  /// Validates the epoch if that is due, adds its row to results.csv, and saves the run.
  EpochReport end_epoch();
  /// Scores the averaged network, and fills in what the report says of that.
  void validate(EpochReport& report);
  void finish_early(EpochReport report);
  void write_page(const Loader& loader) const;

  Checkpoint checkpoint() const;
  void save(bool is_best, const std::string& keep_as = "");
  /// The subfolder in which train.keep_every keeps this epoch; empty if it does not.
  std::string keep_folder() const;

  Stopwatch clock_;
  TrainOptions options_;
  RunFolder folder_;
  device::Runtime runtime_;
  device::Runtime validation_runtime_;  ///< That of `floret val`, so that both give the same scores
  device::OwnStream stream_;
  dataset::ImageCache& cache_;
  const dataset::Dataset& dataset_;
  const dataset::ImageStore& images_;
  std::int64_t batches_per_epoch_;
  eval::Validator validator_;
  std::optional<Learner> learner_;
  RunHistory history_;
  RunTiming timing_;
  double working_seconds_ = 0;
  std::int64_t images_seen_ = 0;
  std::optional<eval::Validation> best_;
};

/// For runs that share their images: begins the run, or continues it on the hardware of `options` if `folder` holds
/// one.
TrainSummary train_or_resume(const TrainOptions& options, const fs::path& folder, dataset::ImageCache& cache,
                             const TrainCallbacks& callbacks);

}  // namespace floret::training
