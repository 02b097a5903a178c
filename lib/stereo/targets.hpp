#pragma once

#include "stereo/stereo_camera.hpp"
#include "stereo/viewpoint.hpp"

namespace floret::stereo {

/// One target for each detection, corrected for what `viewpoint` knows and with its doubts in their σ.
std::vector<Target> locate_targets(const StereoCamera& camera, const StereoFrame& frame,
                                   const std::vector<Detection>& detections, const Viewpoint& viewpoint);

}  // namespace floret::stereo
