#pragma once

#include <floret/locator.hpp>

#include "stereo/window.hpp"

namespace floret::stereo {

/// The disparity at a box's centre, or the reason for none.
struct Measurement {
  Status status = Status::hidden;
  double disparity_px = Target::unknown, sigma_px = Target::unknown;
  double evidence = 0;  ///< How well the surface fills this box, for choosing between boxes that found the same one.
};

/// Finds the surface of the target in `box`. The result may lie outside the rig's range.
Measurement match_box(const Rig& rig, const ImageReader& left, const ImageReader& right, const Box& box);

/// Reads `image`, which must outlive the result, a fraction of a row or more further down.
ImageReader raised(const ImageReader& image, double rows);

}  // namespace floret::stereo
