#pragma once

// EXIF's orientations 1 to 8, which say how a photo's stored pixels are mirrored and turned to stand upright.

#include <opencv2/core/mat.hpp>

namespace floret::image {

/// Whether the upright image's width is the stored one's height.
constexpr bool swaps_sides(int orientation) { return orientation >= 5; }

cv::Mat upright_image(const cv::Mat& stored, int orientation);

/// Where a point of the stored image lies in the upright one. Both are in fractions of the image.
cv::Point2d upright_point(cv::Point2d stored, int orientation);

}  // namespace floret::image
