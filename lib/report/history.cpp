#include "report/history.hpp"

#include <numeric>

#include "formats/csv.hpp"
#include "formats/tokens.hpp"

namespace floret::report {
namespace {

/// Each column with its title: every loss term that a history has, and then the APs.
std::vector<std::pair<std::string, std::string>> plotted_columns(const std::vector<History>& histories) {
  constexpr std::string_view suffix = "_loss";
  std::map<std::string, std::string> losses{{"box_loss", "Box loss"},
                                            {"cls_loss", "Class loss"},
                                            {"dfl_loss", "Distribution focal loss"},
                                            {"obj_loss", "Objectness loss"}};
  for (const History& history : histories)
    for (const auto& [column, points] : history)
      if (column.ends_with(suffix)) losses.emplace(column, column.substr(0, column.size() - suffix.size()) + " loss");
  std::vector<std::pair<std::string, std::string>> columns(losses.begin(), losses.end());
  columns.emplace_back("ap50", "AP50 on val");
  columns.emplace_back("ap50_95", "AP50-95 on val");
  return columns;
}

}  // namespace

History parse_history(std::string_view csv) {
  History history;
  const std::vector<formats::CsvRow> rows = formats::parse_csv(csv);
  for (const formats::CsvRow& row : rows) {
    const std::optional<double> epoch = formats::decimal_number(row.fields[0]);
    for (std::size_t i = 1; epoch && i < std::min(row.fields.size(), rows[0].fields.size()); ++i)
      if (const auto value = formats::decimal_number(row.fields[i]))
        history[rows[0].fields[i]].emplace_back(*epoch, *value);
  }
  return history;
}

History mean_history(const std::vector<History>& runs) {
  std::map<std::pair<std::string, double>, std::vector<double>> values;
  for (const History& run : runs)
    for (const auto& [column, points] : run)
      for (const cv::Point2d& point : points) values[{column, point.x}].push_back(point.y);
  History mean;
  for (const auto& [place, some] : values)
    mean[place.first].emplace_back(place.second, std::accumulate(some.begin(), some.end(), 0.0) / some.size());
  return mean;
}

std::string plot_histories(const std::vector<std::string>& names, const std::vector<History>& histories) {
  std::string plots;
  for (const auto& [column, title] : plotted_columns(histories)) {
    std::vector<Series> series(histories.size());
    for (std::size_t i = 0; i < histories.size(); ++i)
      if (histories[i].contains(column)) series[i] = {names[i], histories[i].at(column)};
    if (std::ranges::any_of(series, [](const Series& one) { return !one.points.empty(); }))
      plots += plot(title, "epoch", series);
  }
  return plots;
}

}  // namespace floret::report
