#pragma once

#include <opencv2/core/mat.hpp>

#include <vector>

#include "core/files.hpp"

namespace floret::image {

/// The image as 8-bit BGR, turned upright by its EXIF orientation. Throws InputError if it is empty, truncated or
/// damaged, or if the file does not say how its values become colours.
cv::Mat read_image(const fs::path& file);

struct UprightImage {
  cv::Mat pixels;
  int orientation = 1;  ///< EXIF's, which has been applied.
};

/// read_image for a caller that must know whether the image was turned.
UprightImage read_upright_image(const fs::path& file);

/// Encodes by the file's extension.
void write_image(const fs::path& file, const cv::Mat& image);

/// Whether the name is an image's, and not clutter such as "._x.jpg".
bool is_image_file(const fs::path& file);

/// Whether the name is that of a picture which read_image cannot read, such as HEIC or a camera's raw file.
bool is_unsupported_image(const fs::path& file);

/// The images in and below `folder`, sorted.
std::vector<fs::path> list_images(const fs::path& folder);

}  // namespace floret::image
