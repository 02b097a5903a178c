#pragma once

#include <opencv2/core/mat.hpp>

#include <string_view>

namespace floret::image {

/// A JPEG's pixels as stored, in 8-bit BGR: the same as OpenCV's, which however hides the damage that libjpeg notices.
/// Throws InputError for such damage. The result is empty if the file is left to OpenCV: one in CMYK, or any in a build
/// without libjpeg.
cv::Mat decode_jpeg(std::string_view bytes);

}  // namespace floret::image
