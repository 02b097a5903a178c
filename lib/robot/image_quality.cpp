#include "robot/image_quality.hpp"

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <numeric>

#include "core/quantile.hpp"

namespace floret::robot {
namespace {

constexpr int squares_across = 16;
constexpr int square_side = 4;

// In grey levels. A square's mean has a quarter of a pixel's noise, so a capped lens spans 2 or 3 at any gain.
constexpr int least_level_span = 8;
constexpr int dark_level = 25;
constexpr int white_level = 250;

// Quantiles of the squares' levels. The outer ones overlook a hot pixel or a speck of dirt.
constexpr double darkest_quantile = 0.01;
constexpr double brightest_quantile = 0.99;
constexpr double washed_out_quantile = 0.1;  ///< So that a bright sky above the crop does not count

/// What share of a blurred step's rise over `wide` pixels each way lies within one pixel each way.
double inner_rise_share(double sigma_px, int wide) {
  return std::erf(1 / (sigma_px * std::sqrt(2))) / std::erf(wide / (sigma_px * std::sqrt(2)));
}

}  // namespace

ImageSample::ImageSample(const cv::Mat& bgr) {
  constexpr int values = 3 * square_side * square_side;
  for (int row = 0; row < squares_across; ++row) {
    for (int column = 0; column < squares_across; ++column) {
      const int left = (bgr.cols - square_side) * (2 * column + 1) / (2 * squares_across);
      const int top = (bgr.rows - square_side) * (2 * row + 1) / (2 * squares_across);
      int sum = 0;
      for (int y = top; y < top + square_side; ++y)
        sum = std::accumulate(bgr.ptr(y, left), bgr.ptr(y, left) + 3 * square_side, sum);
      sums_.push_back(sum);
      ++counts_.at(sum / values);
    }
  }
}

int ImageSample::level(double share) const {
  int level = 0;
  for (int below = counts_[0]; below < share * sums_.size(); below += counts_.at(level)) ++level;
  return level;
}

std::string ImageSample::exposure_fault() const {
  const int brightest = level(brightest_quantile);
  if (brightest < dark_level)
    return fmt::format("is dark (level {} of 255 at most): is the lens capped, or the lamp off?", brightest);
  if (level(washed_out_quantile) >= white_level) return "is washed out: is the exposure too long, or the sun in view?";
  if (brightest - level(darkest_quantile) < least_level_span)
    return fmt::format("is blank (level {} of 255 throughout): is the lens covered?", level(0.5));
  return {};
}

std::optional<double> blur_px(const cv::Mat& bgr) {
  constexpr int wide = 5;
  constexpr int least_rise = 30;
  constexpr std::size_t least_edges = 50;
  cv::Mat1b grey;
  cv::cvtColor(bgr, grey, cv::COLOR_BGR2GRAY);
  std::vector<double> shares;
  for (int y = 0; y < grey.rows; ++y) {
    const uchar* row = grey[y];
    const auto rise = [&](int x, int reach) { return std::abs(row[x + reach] - row[x - reach]); };
    for (int x = wide; x + wide < grey.cols; ++x) {
      const bool is_steepest = rise(x, 1) > rise(x - 1, 1) && rise(x, 1) >= rise(x + 1, 1);
      if (is_steepest && rise(x, wide) >= least_rise) shares.push_back(1.0 * rise(x, 1) / rise(x, wide));
    }
  }
  if (shares.size() < least_edges) return std::nullopt;
  // Soft and slanted edges lower a share, and noise raises a few.
  constexpr double sharp_quantile = 0.75;
  const double sharp = quantile(shares, sharp_quantile);
  int tenths = 3;
  while (tenths < 10 * wide && inner_rise_share(tenths / 10.0, wide) > sharp) ++tenths;
  return tenths / 10.0;
}

}  // namespace floret::robot
