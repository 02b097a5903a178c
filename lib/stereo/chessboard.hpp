#pragma once

#include <floret/calibration.hpp>

namespace floret::stereo {

struct Chessboard {
  cv::Size inner_corners;
  double square_mm = 0;
};

struct ChessboardSummary {
  StereoCalibration calibration;
  double rms_px = 0;
  std::vector<std::optional<double>>
      pair_rms_px;  ///< Empty for a pair in which either eye did not show the whole board.
};

/// The images pair up in order.
ChessboardSummary calibrate_stereo(const std::vector<std::filesystem::path>& left,
                                   const std::vector<std::filesystem::path>& right, const Chessboard& board);

}  // namespace floret::stereo
