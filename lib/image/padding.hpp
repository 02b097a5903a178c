#pragma once

// Apart from letterbox.hpp, so that GPU kernels can include it without OpenCV.

namespace floret::image {

/// The level of all three colours wherever an input has no image, as upstream pads.
inline constexpr int padding_grey = 114;

}  // namespace floret::image
