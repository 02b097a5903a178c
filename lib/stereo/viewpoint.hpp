#pragma once

#include <opencv2/core.hpp>

namespace floret::stereo {

/// The terms of which a shift of the right eye is made at a place, given from its principal point.
inline cv::Vec3d shift_terms(const cv::Point2d& place) { return {1, place.x, place.y}; }

/// Where the camera was for one frame and how it differed from its calibration, as far as the images show.
struct Viewpoint {
  /// How far the right eye's rectified image has shifted from where its calibration puts it, for each of shift_terms.
  cv::Vec3d column_shift, row_shift;
  double baseline_share = 0;  ///< By which it is longer.
  cv::Matx44d covariance;     ///< Of column_shift and baseline_share.
  double rail_mm = 0;

  // Standard deviations of what is left uncorrected:
  double lens_sigma_px = 0;    ///< Of a disparity.
  double focal_sigma = 0;      ///< As a share.
  double direction_sigma = 0;  ///< Of the left camera's axis, in radians.
  double rail_sigma_mm = 0;
};

}  // namespace floret::stereo
