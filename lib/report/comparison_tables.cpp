#include "report/comparison_tables.hpp"

#include <fmt/format.h>

namespace floret::report {
namespace {

std::string percent_cell(const std::optional<metrics::Estimate>& score) {
  if (!score) return "-";
  return fmt::format("{:.1f}{}", 100 * score->mean,
                     score->deviation ? fmt::format(" ± {:.1f}", 100 * *score->deviation) : "");
}

std::string difference_cell(const std::optional<metrics::Estimate>& difference) {
  if (!difference) return "-";
  const double mean = 100 * difference->mean;
  if (!difference->margin) return fmt::format("{:+.1f} (no interval)", mean);
  const double margin = 100 * *difference->margin;
  return fmt::format("{:+.1f} [{:+.1f}, {:+.1f}]{}", mean, mean - margin, mean + margin,
                     difference->is_clear() ? "" : " n.s.");
}

std::string number_cell(std::optional<double> value, int decimals, double unit = 1) {
  return value ? fmt::format("{:.{}f}", *value / unit, decimals) : "-";
}

std::optional<double> frames_per_second(const RowCosts& costs) {
  return costs.milliseconds ? std::optional{1000 / *costs.milliseconds} : std::nullopt;
}

bool has_small_boxes(const Comparison& comparison) {
  return std::ranges::any_of(comparison.rows,
                             [](const ComparedRow& row) { return mean_small_score(row, &Score::ap50).has_value(); });
}

/// Row `i` minus the baseline, or minus the row before. Another detector is no step from the row before it.
std::optional<metrics::Estimate> change_of(const Comparison& comparison, std::size_t i, bool from_previous,
                                           double Score::* field) {
  const ComparedRow& row = comparison.rows[i];
  if (i == 0 || (from_previous && row.is_other_detector())) return {};
  return paired_difference(row, comparison.rows[from_previous ? i - 1 : 0], field);
}

TitledTable score_table(const Comparison& comparison) {
  TextRows rows{{"Row"}};
  rows[0].insert(rows[0].end(), comparison.switches.begin(), comparison.switches.end());
  rows[0].emplace_back("Runs");
  for (const metrics::ScoreColumn& column : metrics::score_columns) rows[0].emplace_back(column.title);
  const bool has_small = has_small_boxes(comparison);
  if (has_small) rows[0].emplace_back("AP50-95 small");
  for (const std::string& name : comparison.names) rows[0].push_back("AP50 " + name);
  for (const ComparedRow& row : comparison.rows) {
    auto& cells = rows.emplace_back(1, row.name);
    for (const std::string& name : comparison.switches) cells.emplace_back(row.switches.contains(name) ? "✓" : "-");
    cells.push_back(std::to_string(row.results.size()));
    for (const metrics::ScoreColumn& column : metrics::score_columns)
      cells.push_back(percent_cell(mean_score(row, column.field)));
    if (has_small) cells.push_back(percent_cell(mean_small_score(row, &Score::ap50_95)));
    for (int i = 0; i < std::ssize(comparison.names); ++i)
      cells.push_back(percent_cell(mean_score(row, &Score::ap50, i)));
  }
  return {"Scores", rows,
          "Per cent, as mean ± standard deviation over the seeds. P, R and F1 are class means at IoU 0.5. A small box "
          "has an area under 32 by 32 pixels."};
}

TitledTable difference_table(const Comparison& comparison) {
  TextRows rows{{"Row", "AP50 from baseline", "AP50 from previous", "AP50-95 from baseline", "AP50-95 from previous"}};
  for (std::size_t i = 1; i < comparison.rows.size(); ++i) {
    auto& cells = rows.emplace_back(1, comparison.rows[i].name);
    for (const auto field : {&Score::ap50, &Score::ap50_95})
      for (const bool from_previous : {false, true})
        cells.push_back(difference_cell(change_of(comparison, i, from_previous, field)));
  }
  return {"Differences", rows,
          "Percentage points, paired by seed, with a 95% interval by Student's t. n.s.: the interval includes zero, so "
          "these runs do not show a difference. The intervals cover the seed, not the choice of images, and are not "
          "widened for the number of comparisons."};
}

TitledTable cost_table(const Comparison& comparison) {
  TextRows rows{{"Row", "Parameters (M)", "GFLOPs", "Size (MB)", "ms", "FPS"}};
  for (const auto& [name, switches, results, history, costs] : comparison.rows)
    rows.push_back({name, number_cell(costs.parameters, 3, 1e6), number_cell(costs.gflops, 2),
                    number_cell(costs.megabytes, 2), number_cell(costs.milliseconds, 2),
                    number_cell(frames_per_second(costs), 0)});
  std::string note =
      "Size is that of the fp32 weights file. Times are medians at batch 1, from a decoded image to boxes.";
  if (comparison.has_weighted_score) {
    rows[0].emplace_back("Weighted score");
    const auto scores = weighted_scores(comparison.rows);
    for (std::size_t i = 0; i < scores.size(); ++i) rows[i + 1].push_back(number_cell(scores[i], 3));
    note +=
        " The weighted score is 0.2 P + 0.3 R + 0.2 AP50 + 0.2 FPS - 0.1 size, each scaled from 0 to 1 over these "
        "rows.";
  }
  return {"Costs", rows, note};
}

}  // namespace

std::vector<TitledTable> tables_of(const Comparison& comparison) {
  if (comparison.rows.size() == 1) return {score_table(comparison), cost_table(comparison)};
  return {score_table(comparison), difference_table(comparison), cost_table(comparison)};
}

std::vector<nlohmann::ordered_json> figures_of(const Comparison& comparison) {
  const auto weighted = weighted_scores(comparison.rows);
  std::vector<nlohmann::ordered_json> rows(comparison.rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ComparedRow& row = comparison.rows[i];
    const auto put = [&, &figures = rows[i]](const std::string& key, const auto& value) {
      figures[key] = value ? nlohmann::ordered_json(*value) : nullptr;
    };
    const auto put_mean = [&](const std::string& key, const std::optional<metrics::Estimate>& value) {
      put(key, value ? std::optional{value->mean} : std::nullopt);
      put(key + "_sd", value ? value->deviation : std::nullopt);
    };
    rows[i]["row"] = row.name;
    for (const std::string& name : comparison.switches) rows[i]["with " + name] = int{row.switches.contains(name)};
    rows[i]["runs"] = row.results.size();
    for (const metrics::ScoreColumn& column : metrics::score_columns)
      put_mean(column.key, mean_score(row, column.field));
    if (has_small_boxes(comparison)) {
      put_mean("ap50_small", mean_small_score(row, &Score::ap50));
      put_mean("ap50_95_small", mean_small_score(row, &Score::ap50_95));
    }
    for (int c = 0; c < std::ssize(comparison.names); ++c)
      put_mean(fmt::format("ap50 {} {}", c, comparison.names[c]), mean_score(row, &Score::ap50, c));
    for (const auto& [key, field] : cost_fields) put(key, row.costs.*field);
    put("fps", frames_per_second(row.costs));
    if (comparison.has_weighted_score) put("weighted_score", weighted[i]);
    for (const metrics::ScoreColumn& column : metrics::score_columns) {
      for (const bool from_previous : {false, true}) {
        const std::string key = fmt::format("{}_from_{}", column.key, from_previous ? "previous" : "baseline");
        const std::optional<metrics::Estimate> change = change_of(comparison, i, from_previous, column.field);
        put_mean(key, change);
        for (const char* part : {"_low", "_high", "_includes_zero"}) rows[i][key + part] = nullptr;
        if (!change || !change->margin) continue;
        rows[i][key + "_low"] = change->mean - *change->margin;
        rows[i][key + "_high"] = change->mean + *change->margin;
        rows[i][key + "_includes_zero"] = int{!change->is_clear()};
      }
    }
  }
  return rows;
}

}  // namespace floret::report
