#include "report/history.hpp"

#include <numeric>

#include "data/csv.hpp"
#include "data/tokens.hpp"

namespace floret {

History parse_history(std::string_view csv) {
  History history;
  const std::vector<CsvRow> rows = parse_csv(csv);
  for (const CsvRow& row : rows) {
    const std::optional<double> epoch = decimal_number(row.fields[0]);
    for (std::size_t i = 1; epoch && i < std::min(row.fields.size(), rows[0].fields.size()); ++i)
      if (const auto value = decimal_number(row.fields[i])) history[rows[0].fields[i]].emplace_back(*epoch, *value);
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
  for (const auto& [column, title] : {std::pair{"box_loss", "Box loss"},
                                      {"cls_loss", "Class loss"},
                                      {"dfl_loss", "Distribution focal loss"},
                                      {"obj_loss", "Objectness loss"},
                                      {"ap50", "AP50 on val"},
                                      {"ap50_95", "AP50-95 on val"}}) {
    std::vector<Series> series(histories.size());
    for (std::size_t i = 0; i < histories.size(); ++i)
      if (histories[i].contains(column)) series[i] = {names[i], histories[i].at(column)};
    if (std::ranges::any_of(series, [](const Series& one) { return !one.points.empty(); }))
      plots += plot(title, "epoch", series);
  }
  return plots;
}

}  // namespace floret
