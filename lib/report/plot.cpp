#include "report/plot.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "report/html.hpp"

namespace floret::report {
namespace {

constexpr double least_relative_span = 1e-4;  ///< Values that differ by less are drawn as a level line
constexpr double most_axis_steps = 6;
constexpr double rounding_steps = 1e-6;  ///< So little beyond a tick does not add another

constexpr int plot_width = 316, plot_height = 250;
constexpr double frame_left = 42, frame_right = plot_width - 12, frame_top = 28, frame_bottom = plot_height - 38;

/// Okabe and Ito's colours, which most colour-blind readers can tell apart, then the same with dashes.
std::string stroke_of(std::size_t series) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#222222"};
  constexpr std::array dashes{"none", "6 3", "2 3"};
  return fmt::format(R"(stroke="{0}" color="{0}" stroke-dasharray="{1}" stroke-width="1.8")",
                     colours[series % colours.size()], dashes[series / colours.size() % dashes.size()]);
}

/// Runs between multiples of a round step.
class Axis {
 public:
  Axis(const std::vector<double>& values, double start, double end) : start_(start), end_(end) {
    auto [low, high] = values.empty() ? std::ranges::minmax({0.0, 1.0}) : std::ranges::minmax(values);
    if (const double least = least_relative_span * std::max(1.0, std::abs(high)); high - low < least)
      high = low + 1000 * least;
    const double rough = (high - low) / most_axis_steps;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = 10 * power;
    for (const int factor : {5, 2, 1})
      if (rough <= factor * power) step_ = factor * power;
    first_ = std::floor(low / step_ + rounding_steps);
    steps_ = static_cast<int>(std::ceil(high / step_ - rounding_steps) - first_);
  }

  double place(double value) const { return std::lerp(start_, end_, (value / step_ - first_) / steps_); }

  std::vector<double> ticks() const {
    std::vector<double> values(steps_ + 1);
    for (int i = 0; i <= steps_; ++i) values[i] = (first_ + i) * step_;
    return values;
  }

 private:
  double start_, end_, step_, first_;
  int steps_;
};

std::string grid_lines(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks())
    svg += fmt::format(
        R"(<path d="M{0:.1f} {1}V{2}" stroke="#e8ebee"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
        x.place(tick), frame_top, frame_bottom, frame_bottom + 15, tick);
  for (const double tick : y.ticks())
    svg += fmt::format(
        R"(<path d="M{1} {0:.1f}H{2}" stroke="#e8ebee"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        y.place(tick), frame_left, frame_right, frame_left - 6, tick);
  return svg;
}

std::string marks(const Series& series, const Axis& x, const Axis& y) {
  if (series.points.size() == 1) {
    const cv::Point2d point = series.points[0];
    return fmt::format(
        R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx="{0:.1f}" cy="{3:.1f}" r="4" fill="currentColor"/>)",
        x.place(point.x), y.place(point.y - series.spread), y.place(point.y + series.spread), y.place(point.y));
  }
  std::string points;
  for (const cv::Point2d& point : series.points)
    points += fmt::format("{:.1f},{:.1f} ", x.place(point.x), y.place(point.y));
  return fmt::format(R"(<polyline points="{}" fill="none" stroke-linejoin="round"/>)", points);
}

}  // namespace

std::vector<cv::Point2d> over_unit_range(std::span<const float> values) {
  std::vector<cv::Point2d> points(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) points[i] = {i / (values.size() - 1.0), values[i]};
  return points;
}

std::string plot(const std::string& title, const std::string& x_label, const std::vector<Series>& series) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& one : series) {
    for (const cv::Point2d& point : one.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.y - one.spread, point.y + one.spread});
    }
  }
  const Axis x(xs, frame_left, frame_right);
  const Axis y(ys, frame_bottom, frame_top);
  std::string svg =
      fmt::format(R"(<svg width="{}" height="{}" role="img"><text class="title" x="{}" y="16">{}</text>)"
                  R"(<text x="{}" y="{}" text-anchor="middle">{}</text>{})",
                  plot_width, plot_height, frame_left, html::escaped(title), (frame_left + frame_right) / 2,
                  plot_height - 6, html::escaped(x_label), grid_lines(x, y));
  for (std::size_t i = 0; i < series.size(); ++i)
    svg += fmt::format("\n<g {}><title>{}</title>{}</g>", stroke_of(i), html::escaped(series[i].name),
                       marks(series[i], x, y));
  return svg + "</svg>\n";
}

std::string plot_legend(const std::vector<std::string>& names) {
  std::string keys;
  for (std::size_t i = 0; i < names.size(); ++i)
    keys += fmt::format(R"(<span class="key"><svg width="24" height="8"><path d="M0 4H24" {}/></svg>{}</span>)",
                        stroke_of(i), html::escaped(names[i]));
  return "<p>" + keys + "</p>\n";
}

}  // namespace floret::report
