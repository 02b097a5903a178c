#pragma once

#include <floret/calibration.hpp>

#include <array>

namespace floret::stereo {

using Corners = std::vector<cv::Point2f>;

/// A flat board's points, and where each eye saw them in each pair.
struct BoardViews {
  cv::Size image_size;
  std::vector<cv::Point3f> points_mm;
  std::array<std::vector<Corners>, 2> pixels;
};

struct BoardFit {
  StereoCalibration calibration;
  double rms_px = 0;
  std::vector<double> pair_rms_px;
};

/// The corners fit no calibration beyond this, so the result's is left empty.
inline constexpr double most_board_rms_px = 2;

/// Zhang's method (2000), for each eye and then for both together. Throws InputError if the board is hardly tilted.
BoardFit fit_board_views(const BoardViews& views);

/// From how far a calibration with five coefficients moves as each of its pairs is left out. Unlike the fit's own
/// covariance, that includes what a pair's corners have in common, such as a bent board.
CalibrationSigma jackknife_sigma(const BoardViews& views, const StereoCalibration& calibration);

}  // namespace floret::stereo
