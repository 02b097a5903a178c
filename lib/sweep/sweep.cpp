#include <floret/sweep.hpp>

#include <ATen/Parallel.h>

#include <ranges>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/parallel.hpp"
#include "device/proven_path.hpp"
#include "report/comparison_formats.hpp"
#include "sweep/sweep_report.hpp"
#include "sweep/sweep_setup.hpp"
#include "train/run_folder.hpp"
#include "train/run_setup.hpp"
#include "train/training_run.hpp"

namespace floret {
namespace {

/// Hands a shard's runs to jobs, each a thread with a device of its own choosing.
class Scheduler {
 public:
  Scheduler(sweeps::PreparedSweep& sweep, const SweepOptions& options, const ShouldStop& should_stop)
      : sweep_(sweep), options_(options), should_stop_(should_stop) {
    for (std::size_t i = options.shard; i < sweep.runs().size(); i += options.shards) {
      if (sweep.folder().result(sweep.runs()[i].name))
        ++summary_.reused;
      else
        waiting_.push_back(&sweep.runs()[i]);
    }
  }

  SweepSummary run() && {
    const int jobs = options_.jobs.value_or(std::max<int>(1, options_.devices.size()));
    const int cores = at::get_num_threads();
    log_info(fmt::format("{} runs to train, {} at a time; {} are done", waiting_.size(), jobs, summary_.reused));
    const device::ExactGradientScope
        exact_gradients;  // the switches are the process's, so no job may put them back early
    parallel_for(jobs, [&](std::size_t job) { work(job, std::max(1, cores / jobs)); }, jobs);
    at::set_num_threads(cores);
    summary_.working_seconds /= jobs;
    return std::move(summary_);
  }

 private:
  void work(std::size_t job, int threads) {
    for (std::size_t i = next_++; i < waiting_.size() && !(should_stop_ && should_stop_()); i = next_++) {
      sweeps::PlannedRun run = *waiting_[i];
      if (!options_.devices.empty()) run.options.runtime.device = options_.devices[job % options_.devices.size()];
      run.options.runtime.threads = run.options.runtime.threads.value_or(threads);
      const LogPrefix prefix(run.name);
      FileLock lock = sweep_.folder().lock(run.name);
      if (!lock.try_lock())
        log_info("another floret is training it");
      else if (!sweep_.folder().result(run.name))
        attempt(std::move(run));
    }
  }

  void attempt(sweeps::PlannedRun run) {
    const sweeps::SweepFolder& folder = sweep_.folder();
    try {
      folder.write_error(run.name, "");
      TrainSummary trained = training::train_or_resume(run.options, folder.path() / run.name, sweep_.cache(),
                                                       {.should_stop = should_stop_});
      if (!trained.interrupted) {
        const Stopwatch scoring;
        if (sweep_.split() != "val") trained.scores = test_scores(run, trained.scores.confidence);
        trained.working_seconds += scoring.seconds();
        folder.write_result(run.name, report::RunResult::of(trained.scores));
        training::RunFolder::drop_checkpoint(folder.path() / run.name);  // which is twice the size of all the rest
      }
      const std::lock_guard lock(mutex_);
      summary_.trained += !trained.interrupted;
      summary_.working_seconds += trained.working_seconds;
      summary_.images += trained.images;
    } catch (const std::exception& error) {
      const std::string_view cause = cause_of(error);
      log_warning(fmt::format("failed: {}", cause));
      folder.write_error(run.name, std::string(cause));
      const std::lock_guard lock(mutex_);
      summary_.failures.push_back(fmt::format("{}: {}", run.name, cause));
    }
  }

  Scores test_scores(sweeps::PlannedRun& run, double confidence) const {
    run.options.val.confidence = confidence;
    const nn::Weights best = nn::Weights::read(sweep_.folder().path() / run.name / "best.safetensors");
    return training::validator_for(sweep_.cache(), run.options, "test")
        .run(best, device::choose_runtime(device::with_proven_path(run.options.runtime), device::Use::inference))
        .scores;
  }

  sweeps::PreparedSweep& sweep_;
  const SweepOptions& options_;
  const ShouldStop& should_stop_;
  std::vector<const sweeps::PlannedRun*> waiting_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  SweepSummary summary_;
};

}  // namespace

int prepare_sweep(const SweepOptions& options) {
  return static_cast<int>(sweeps::PreparedSweep(options).runs().size());
}

SweepReport report_sweep(const fs::path& folder, const ReportOptions& options) {
  const report::Comparison comparison = sweeps::write_reports(folder, options);
  return {report::to_json(comparison), report::to_terminal(comparison)};
}

SweepSummary sweep(const SweepOptions& options, const ShouldStop& should_stop) {
  const Stopwatch clock;
  constexpr int most_jobs = 256;
  if (options.jobs.value_or(1) < 1 || options.jobs > most_jobs)
    reject("--jobs is {}; it must be from 1 to {}", *options.jobs, most_jobs);
  if (options.shard < 0 || options.shard >= options.shards)
    reject("there is no shard {} of {}", options.shard, options.shards);
  for (const std::string& device : options.devices) device::choose_runtime({.device = device}, device::Use::training);
  sweeps::PreparedSweep prepared(options);
  // The devices are checked before any job has started on them.
  RuntimeOptions timed_on = prepared.runs()[0].options.runtime;
  for (const std::string& device : options.devices | std::views::reverse) {
    timed_on.device = device;
    device::with_proven_path(timed_on);
  }
  timed_on = device::with_proven_path(timed_on);

  SweepSummary summary = Scheduler(prepared, options, should_stop).run();
  summary.interrupted = should_stop && should_stop();
  if (!summary.interrupted) summary.report = report_sweep(options.folder, {timed_on});
  summary.seconds = clock.seconds();
  return summary;
}

}  // namespace floret
