#pragma once

// `floret sweep` and `floret report` as functions. Link floret::extend.

#include <floret/train.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace floret {

struct SweepOptions {
  std::string sweep;  ///< A shipped name or a JSON file
  std::filesystem::path data;
  std::filesystem::path folder;
  std::string model;  ///< This and the next two, if given, replace those of the file's base
  std::string recipe;
  std::string weights;
  std::vector<std::string> settings;  ///< Each "key=value". They apply after the base's and before each row's.
  std::vector<int> seeds;             ///< If given, they replace the file's
  std::vector<std::string> devices;   ///< By default that of runtime.device
  std::optional<int> jobs;            ///< Runs at a time, in all; by default one for each device
  int shard = 0;                      ///< Take every `shards`-th run, from this number
  int shards = 1;
};

/// The comparison of a sweep's rows, in the two forms that `floret report` prints.
struct SweepReport {
  Json json;
  std::string table;
};

/// Of the runs in this shard.
struct SweepSummary {
  int trained = 0;
  int reused = 0;
  std::vector<std::string> failures;  ///< Each a run's name and the cause
  bool interrupted = false;
  double seconds = 0;                 ///< Of the whole call
  double working_seconds = 0;         ///< In training steps and validations, for each job
  std::int64_t images = 0;            ///< Trained on
  std::optional<SweepReport> report;  ///< Of the whole folder, unless it was interrupted
};

/// Checks every row and records the sweep in its folder, but trains nothing. Returns how many runs it has.
int prepare_sweep(const SweepOptions& options);

/// Checks every row, trains the runs that the folder lacks, and writes the report. A run that fails does not stop the
/// others. Each job's thread asks `should_stop`.
SweepSummary sweep(const SweepOptions& options, const ShouldStop& should_stop = {});

struct ReportOptions {
  RuntimeOptions runtime;      ///< On which latency is timed
  std::filesystem::path data;  ///< Where the data set is, if it has moved
  bool retime = false;         ///< Time the rows even if they have been timed
};

/// Writes a sweep's report.md, .csv, .tex and .html. Rows are timed only while no run is training or waiting.
SweepReport report_sweep(const std::filesystem::path& folder, const ReportOptions& options = {});

}  // namespace floret
