#pragma once

// `floret train` as a function. Link floret::train or floret::extend. This header exposes none of LibTorch.
//
//   floret::TrainOptions options = floret::options_for("wed-yolo");
//   options.data = "field/data.yaml";
//   const floret::TrainSummary summary = floret::train(options, "runs/wed");

#include <floret/train_options.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace floret {

struct LossTerm {
  std::string name;  ///< Such as "box", "cls" or "dfl"; the model's family decides which there are
  double value = 0;
};

/// The figures of one epoch, which are also its row of results.csv.
struct EpochReport {
  int epoch = 0;  ///< From 1
  int epochs = 0;
  double learning_rate = 0;
  std::vector<LossTerm> losses;  ///< Means over the epoch's batches
  double images_per_second = 0;
  std::optional<Scores> scores;  ///< On the validation split, if this epoch was validated
  bool is_best = false;          ///< Whether best.safetensors now holds this epoch
};

enum class AfterEpoch {
  go_on,
  stop  ///< Finish the run here, as early stopping does. The epoch is validated if it has not been.
};

/// When it says yes, the run is saved and returns as interrupted; `resume` continues it.
using ShouldStop = std::function<bool()>;

/// Both are optional, and are called from the thread that called `train`. An exception from either passes to that
/// caller, and leaves a run that can be resumed.
struct TrainCallbacks {
  std::function<AfterEpoch(const EpochReport&)> on_epoch;  ///< Called once the epoch's files are written
  ShouldStop should_stop;                                  ///< Asked before each batch
};

struct TrainSummary {
  bool interrupted = false;  ///< Then the scores are empty
  Scores scores;             ///< Of the best epoch, on the validation split
  std::vector<std::string> names;
  int best_epoch = 0;
  int epochs = 0;
  double images_per_second = 0;  ///< Median of the epochs after the first, without validation
  double seconds = 0;
  double first_step_seconds = 0;             ///< From having the labels to the start of the first step
  double working_seconds = 0;                ///< Of this call, in training steps and validations
  std::int64_t images = 0;                   ///< That this call trained on
  std::optional<double> peak_gpu_megabytes;  ///< That the process has reserved, beside the cached images
};

/// The options that `floret train` starts from. `model` and `recipe` are shipped names or JSON files. Without a model,
/// the architecture is that of `weights`. A weights file may also be given as the model.
TrainOptions options_for(const std::string& model, const std::string& weights = "",
                         const std::string& recipe = "default");

/// Trains into a new or empty folder. Throws InputError for bad options or data, and std::runtime_error if the loss
/// stays non-finite, which leaves the last good checkpoint.
TrainSummary train(TrainOptions options, const std::filesystem::path& folder, const TrainCallbacks& callbacks = {});

/// Continues a run to the files that it would have written unbroken. `changes` are "key=value"; they may move the run
/// (its device, threads, cache or data path), but not alter it.
TrainSummary resume(const std::filesystem::path& folder, const std::vector<std::string>& changes = {},
                    const TrainCallbacks& callbacks = {});

}  // namespace floret
