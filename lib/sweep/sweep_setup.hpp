#pragma once

// What a sweep works out before its first run.

#include "dataset/image_cache.hpp"
#include "sweep/sweep_folder.hpp"
#include "sweep/sweep_plan.hpp"

namespace floret::sweeps {

struct PlannedRun {
  std::string name;
  TrainOptions options;
};

/// A sweep that has passed every check, with its images decoded and its record written.
class PreparedSweep {
 public:
  explicit PreparedSweep(const SweepOptions& options);

  const SweepFolder& folder() const { return folder_; }
  dataset::ImageCache& cache() { return cache_; }
  /// The split that the table is scored on: test if the set has one, else val.
  const std::string& split() const { return split_; }
  /// Each once, and seed by seed, so that an unfinished sweep already compares its rows.
  const std::vector<PlannedRun>& runs() const { return runs_; }

 private:
  SweepRecord describe();
  report::RunResult score_outsider(const OutsideRow& row);
  void record(SweepRecord record);

  SweepPlan plan_;
  dataset::ImageCache cache_;
  SweepFolder folder_;
  std::string split_;
  std::vector<PlannedRun> runs_;
};

}  // namespace floret::sweeps
