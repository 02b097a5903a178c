#pragma once

#include <floret/train_options.hpp>

#include <future>

#include "core/file_lock.hpp"
#include "core/json.hpp"
#include "nn/weights.hpp"

namespace floret::training {

/// How far a run has come, apart from its tensors. It holds no times, so that equal runs give equal files.
struct RunHistory {
  std::string table;  ///< The text of results.csv
  int best_epoch = 0;
  double best_fitness = 0, confidence = 0.25;
  bool finished = false;
};

/// Summed over a run's start and each time that it was resumed.
struct RunTiming {
  double seconds = 0;
  std::vector<double> epoch_rates;  ///< Images a second, without validation and saving

  /// The median of those after the first, which also warms the libraries up.
  double images_per_second() const;
};

struct Checkpoint {
  nn::TensorMap state;
  RunHistory history;
  RunTiming timing;
};

/// A run's files. One process at a time may hold a folder.
class RunFolder {
 public:
  explicit RunFolder(fs::path folder);

  /// For a finished run, which then cannot be resumed.
  static void drop_checkpoint(const fs::path& folder);
  static bool holds_run(const fs::path& folder);
  bool has_checkpoint() const;

  const fs::path& path() const { return folder_; }
  fs::path best_weights() const { return folder_ / "best.safetensors"; }

  /// config.json: `settings`, with `facts` about the machine and the data beside them.
  void write_config(const Json& settings, Json facts) const;
  static Json read_config(const fs::path& folder);
  /// The settings in it.
  static TrainOptions read_options(const fs::path& folder);
  Checkpoint read_checkpoint() const;

  /// Writes in the background, the state last, so that a run killed meanwhile resumes from the state before and
  /// writes the same files again. With `keep_as`, a copy of the run goes into that subfolder too.
  void save(Checkpoint checkpoint, std::optional<nn::Weights> weights, bool is_best, const std::string& keep_as = "");
  /// Waits for that, and throws what it threw.
  void flush();

 private:
  fs::path folder_;
  FileLock lock_;
  std::shared_ptr<nn::Network> spare_network_;  ///< On which the plan of each weights file is recorded
  std::future<void> writing_;                   ///< Last, so that it ends before the lock does
};

}  // namespace floret::training
