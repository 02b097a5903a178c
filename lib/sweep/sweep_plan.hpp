#pragma once

#include <floret/sweep.hpp>

#include "report/comparison.hpp"

namespace floret::sweeps {

struct PlannedRow {
  std::string name;
  std::set<std::string> switches;
  TrainOptions options;  ///< But for the seed
  std::string recipe;
};

/// Another detector, known by its results.
struct OutsideRow {
  std::string name;
  std::map<std::string, CocoResultsFiles> files;  ///< By split
  report::RowCosts costs;
};

/// A sweep's file with the caller's choices applied, and its ladder or grid spelled out.
struct SweepPlan {
  std::string title, note;
  std::vector<std::string> switches;
  std::vector<PlannedRow> rows;
  std::vector<OutsideRow> others;
  std::vector<int> seeds{0, 1, 2};
  bool has_weighted_score = false;
  Json default_recipe;
};

SweepPlan plan_sweep(const SweepOptions& options);

}  // namespace floret::sweeps
