#pragma once

#include <floret/train_options.hpp>

#include "core/file_lock.hpp"
#include "report/comparison.hpp"

namespace floret::sweeps {

/// A sweep as its folder records it.
struct SweepRecord {
  struct Row {
    std::string name;
    std::set<std::string> switches;
    report::RowCosts costs;
    std::map<int, std::string> runs;  ///< Each seed's folder
    Json result;                      ///< Another detector's, which has no runs
  };

  std::string title, subtitle, data, data_hash;
  std::vector<std::string> names, switches, notes;
  bool has_weighted_score = false;
  std::vector<Row> rows;
  std::map<std::string, Json> runs;      ///< By folder: what makes each run that was ever asked for here what it is
  Json default_recipe = Json::object();  ///< What that was when the sweep began; at first it was `upstream`
};

/// The default recipe of the sweep in `folder`, or the present one if it holds none.
Json default_recipe_for(const fs::path& folder);

/// A sweep's files, which several processes on several machines may share.
class SweepFolder {
 public:
  /// With `create`, a folder that holds no sweep must be new or empty.
  SweepFolder(fs::path folder, bool create);

  const fs::path& path() const { return folder_; }

  /// Guards the record and the report, or else the named run.
  FileLock lock(const std::string& run = "sweep") const { return FileLock(folder_ / ".locks" / run); }

  /// Empty if there is none yet.
  SweepRecord read_record() const;
  void write_record(const SweepRecord& record) const;

  /// A run that has a result is finished.
  std::optional<report::RunResult> result(const std::string& run) const;
  void write_result(const std::string& run, const report::RunResult& result) const;

  /// Why its last attempt failed; empty if it did not. Writing an empty one clears it.
  std::string error(const std::string& run) const;
  void write_error(const std::string& run, const std::string& cause) const;

 private:
  fs::path folder_;
};

/// Finds the runs that a record already has, by their settings and starting weights, and adds new ones.
class RunNames {
 public:
  explicit RunNames(SweepRecord& record);

  /// The run's folder. A new one is named after the row and the seed.
  std::string name(const std::string& row, const TrainOptions& options);

  /// Empty if some run that was there has the settings of `options`, whatever its seed; else one way that they differ.
  std::string difference(const TrainOptions& options);

 private:
  Json identity(TrainOptions options);

  SweepRecord& record_;
  std::map<Json, std::string> known_;
  std::map<std::string, std::string> weights_hashes_;
};

}  // namespace floret::sweeps
