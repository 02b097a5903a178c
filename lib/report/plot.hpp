#pragma once

#include <opencv2/core/types.hpp>

#include <span>
#include <string>
#include <vector>

namespace floret::report {

/// Drawn as a line, or as a dot if it has one point.
struct Series {
  std::string name;
  std::vector<cv::Point2d> points;
  double spread = 0;  ///< Half the height of a dot's error bar
};

/// Values at even steps from 0 to 1.
std::vector<cv::Point2d> over_unit_range(std::span<const float> values);

/// An inline SVG. A series' colour depends only on its place, so one `plot_legend` serves several plots.
std::string plot(const std::string& title, const std::string& x_label, const std::vector<Series>& series);
std::string plot_legend(const std::vector<std::string>& names);

}  // namespace floret::report
