#pragma once

#include <functional>

#include "data/image_cache.hpp"
#include "train/train_options.hpp"

namespace floret {

struct TrainSummary {
  bool interrupted = false;  ///< Then the scores are empty
  Scores scores;             ///< Of the best epoch, on the validation split
  std::vector<std::string> names;
  int best_epoch = 0, epochs = 0;
  double images_per_second = 0;  ///< Median of the epochs after the first, without validation
  double seconds = 0;
  double first_step_seconds = 0;             ///< From having the labels to the start of the first step
  double working_seconds = 0;                ///< Of this call, in training steps and validations
  std::int64_t images = 0;                   ///< That this call trained on
  std::optional<double> peak_gpu_megabytes;  ///< That the process has reserved, beside the cached images
};

/// Asked before each batch, from the calling thread. When it says yes, the run is saved and returns.
using ShouldStop = std::function<bool()>;

/// Trains into a new or empty folder. Throws InputError for bad options or data, and std::runtime_error if the loss
/// stays non-finite, which leaves the last good checkpoint.
TrainSummary train(TrainOptions options, const fs::path& folder, const ShouldStop& should_stop = {});

/// Continues a run to the files that it would have written unbroken. `changes` are "key=value"; they may move the run
/// (its device, threads, cache or data path), but not alter it.
TrainSummary resume(const fs::path& folder, const std::vector<std::string>& changes = {},
                    const ShouldStop& should_stop = {});

/// For runs that share their images: begins the run, or continues it, placed as `options` is, if `folder` holds one.
TrainSummary train_or_resume(const TrainOptions& options, const fs::path& folder, ImageCache& cache,
                             const ShouldStop& should_stop);

/// A shipped or written model and recipe. Without a model, the architecture is that of `weights`. A weights file may
/// also be given as the model.
TrainOptions options_for(const std::string& model, const std::string& weights, const std::string& recipe);

/// The architecture in a weights file, without what belongs to its data set: the classes and the anchors.
ModelConfig architecture_of(const fs::path& weights);

}  // namespace floret
