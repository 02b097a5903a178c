#pragma once

// The rows of a sweep, and what is computed from them.

#include <map>
#include <set>

#include "metrics/statistics.hpp"
#include "metrics/summary.hpp"
#include "report/history.hpp"

namespace floret::report {

/// What a table needs of one run's scores.
struct RunResult {
  Score all;
  std::vector<Score> classes;
  std::vector<float> precision_at_recall;  ///< The mean over the classes that have labels
  Score small;                             ///< Of boxes under 32² pixels; it has no labels in older folders

  static RunResult of(const Scores& scores);
  static RunResult from_json(const Json& json);
  Json to_json() const;
};

struct RowCosts {
  std::optional<double> parameters, gflops, megabytes, milliseconds;
};

inline constexpr std::array<std::pair<const char*, std::optional<double> RowCosts::*>, 4> cost_fields{
    {{"parameters", &RowCosts::parameters},
     {"gflops", &RowCosts::gflops},
     {"size_mb", &RowCosts::megabytes},
     {"ms", &RowCosts::milliseconds}}};

/// A cost that is not known is left out.
void to_json(Json& json, const RowCosts& costs);
void from_json(const Json& json, RowCosts& costs);

struct ComparedRow {
  std::string name;
  std::set<std::string> switches;    ///< Those that are on
  std::map<int, RunResult> results;  ///< By seed. Another detector's one result is under `no_seed`.
  History history;
  RowCosts costs;

  static constexpr int no_seed = -1;
  bool is_other_detector() const { return results.contains(no_seed); }
};

/// The first row is the baseline.
struct Comparison {
  std::string title, subtitle;
  std::vector<std::string> names, switches;
  std::vector<ComparedRow> rows;
  bool has_weighted_score = false;
  std::vector<std::string> notes;  ///< On how it was scored and timed, and what is missing
};

/// Over the row's seeds: of all classes, or of one. Empty if there are no results or no labels.
std::optional<metrics::Estimate> mean_score(const ComparedRow& row, double Score::* field,
                                            std::optional<int> class_id = {});

/// Likewise, of the small boxes.
std::optional<metrics::Estimate> mean_small_score(const ComparedRow& row, double Score::* field);

/// `row` minus `reference`, seed by seed. Against another detector it is the difference of means, without a spread.
std::optional<metrics::Estimate> paired_difference(const ComparedRow& row, const ComparedRow& reference,
                                                   double Score::* field);

/// MSDP-Net's Eq. 4 for each row: 0.2 P + 0.3 R + 0.2 AP50 + 0.2 FPS − 0.1 size, each scaled from 0 to 1 over the rows
/// that have all five. A term that is the same in every row is 0.
std::vector<std::optional<double>> weighted_scores(const std::vector<ComparedRow>& rows);

}  // namespace floret::report
