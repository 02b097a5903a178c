#pragma once

#include <map>

#include "report/plot.hpp"

namespace floret::report {

/// The columns of a run's results.csv, each by epoch. An epoch without a value has no point.
using History = std::map<std::string, std::vector<cv::Point2d>>;

History parse_history(std::string_view csv);

/// Each column's mean over the runs that have a value at each epoch.
History mean_history(const std::vector<History>& runs);

/// A plot for each loss term and each AP, with a line for each history.
std::string plot_histories(const std::vector<std::string>& names, const std::vector<History>& histories);

}  // namespace floret::report
