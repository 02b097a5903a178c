#pragma once

#include "stereo/window.hpp"

namespace floret::stereo {

/// A smooth surface that explains part of a window.
struct SurfaceFit {
  double disparity_px = 0, sigma_px = 0;  ///< At the window's centre.
  double misfit = 1;                      ///< The variance that it leaves unexplained, as a share of the texture's.
  double gain = 1;                        ///< The right image's brightness over the left's.
  double support = 0;                     ///< The share of the core's weight that matches.
  double evidence = 0;  ///< The matching weight over the number of samples, which compares across windows.
  double distinct_matched = 0, distinct_missed = 0;  ///< The shares of the core whose colour stands out.
  double continuation = 0;                           ///< The share of the ring that matches it too.
  double shape_sigma_px = 0;  ///< What the unseen shape adds to `sigma_px`, which is the noise's part.
  std::vector<bool> matched;  ///< For each sample of the core.
};

/// Fits a tilted dome of disparities, with a gain, a bias and a vertical misalignment, by reweighted least squares.
/// `disparity_per_px` is the disparity's gradient on a surface at 45°: the baseline over the depth.
SurfaceFit fit_surface(const Window& window, const ImageReader& right, double disparity_px, double disparity_per_px);

}  // namespace floret::stereo
