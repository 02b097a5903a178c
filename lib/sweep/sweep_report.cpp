#include "sweep/sweep_report.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "device/runtime.hpp"
#include "report/comparison_formats.hpp"
#include "runtime/detector/latency.hpp"
#include "sweep/sweep_folder.hpp"

namespace floret::sweeps {
namespace {

class Reporter {
 public:
  explicit Reporter(const fs::path& folder) : folder_(folder, false), lock_(folder_.lock()) {
    lock_.lock();
    record_ = folder_.read_record();
    comparison_ = {record_.title, record_.subtitle, record_.names, record_.switches, {}, record_.has_weighted_score,
                   record_.notes};
    for (const SweepRecord::Row& row : record_.rows) add_row(row);
  }

  report::Comparison write(const ReportOptions& options) && {
    add_latency(options);
    write_file(folder_.path() / "report.md", report::to_markdown(comparison_));
    write_file(folder_.path() / "report.csv", report::to_csv(comparison_));
    write_file(folder_.path() / "report.tex", report::to_latex(comparison_));
    write_file(folder_.path() / "report.html", report::to_html(comparison_));
    return std::move(comparison_);
  }

 private:
  void add_row(const SweepRecord::Row& recorded) {
    report::ComparedRow row{.name = recorded.name, .switches = recorded.switches, .costs = recorded.costs};
    if (!recorded.result.is_null())
      row.results[report::ComparedRow::no_seed] = report::RunResult::from_json(recorded.result);
    std::vector<report::History> histories;
    for (const auto& [seed, run] : recorded.runs) {
      std::optional<report::RunResult> result = folder_.result(run);
      if (!result) {
        const std::string error = folder_.error(run);
        is_waiting_ |= error.empty();
        comparison_.notes.push_back(
            fmt::format("{}, seed {}, {}", row.name, seed, error.empty() ? "is not finished." : "failed: " + error));
        continue;
      }
      row.results[seed] = std::move(*result);
      histories.push_back(report::parse_history(read_text(folder_.path() / run / "results.csv")));
      if (fs::exists(weights_of(run)) && timed_runs_.emplace(comparison_.rows.size(), run).second)
        row.costs.megabytes = fs::file_size(weights_of(run)) / 1e6;
    }
    row.history = report::mean_history(histories);
    comparison_.rows.push_back(std::move(row));
  }

  fs::path weights_of(const std::string& run) const { return folder_.path() / run / "best.safetensors"; }

  Json time_rows(const ReportOptions& options) const {
    std::vector<fs::path> weights;
    weights.reserve(timed_runs_.size());
    for (const auto& [row, run] : timed_runs_) weights.push_back(weights_of(run));
    const RuntimeOptions& runtime = options.runtime;
    const std::vector<double> times = runtime::compare_latency(
        weights,
        {.device = runtime.device, .precision = runtime.precision, .path = runtime.path, .threads = runtime.threads},
        options.data.empty() ? fs::path(record_.data) : options.data);
    Json latency{{"runtime", device::choose_runtime(runtime, device::Use::inference).describe()}};
    for (std::size_t i = 0; const auto& [row, run] : timed_runs_) latency["ms"][run] = times[i++];
    return latency;
  }

  /// All rows are timed together, so one that is new has the others timed again.
  void add_latency(const ReportOptions& options) {
    if (timed_runs_.empty()) return;
    const fs::path file = folder_.path() / "latency.json";
    Json latency = fs::exists(file) ? read_json(file) : Json::object();
    const auto is_timed = [&](const auto& entry) { return latency["ms"].contains(entry.second); };
    if (options.retime || (!is_waiting_ && !std::ranges::all_of(timed_runs_, is_timed))) {
      try {
        latency = time_rows(options);
        write_file(file, to_text(latency, 2) + '\n');
      } catch (const InputError& error) {
        if (options.retime) throw;
        log_warning(fmt::format("latency is not measured: {}", error.what()));
      }
    }
    for (const auto& entry : timed_runs_)
      if (is_timed(entry)) comparison_.rows[entry.first].costs.milliseconds = latency["ms"][entry.second].get<double>();
    comparison_.notes.push_back(latency.contains("runtime")
                                    ? fmt::format("Latency was timed on {}.", latency.value("runtime", ""))
                                    : "Latency is not measured.");
  }

  SweepFolder folder_;
  FileLock lock_;
  SweepRecord record_;
  report::Comparison comparison_;
  std::map<std::size_t, std::string> timed_runs_;  ///< By row: its first finished run
  bool is_waiting_ = false;
};

}  // namespace

report::Comparison write_reports(const fs::path& folder, const ReportOptions& options) {
  return Reporter(folder).write(options);
}

}  // namespace floret::sweeps
