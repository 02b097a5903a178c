#pragma once

#include <opencv2/core/mat.hpp>

#include <vector>

#include "core/files.hpp"

namespace floret {

/// The image as 8-bit BGR, turned upright by its EXIF orientation. Throws InputError if it is empty or truncated.
cv::Mat read_image(const fs::path& file);

/// Encodes by the file's extension.
void write_image(const fs::path& file, const cv::Mat& image);

/// Whether the name is an image's, and not clutter such as "._x.jpg".
bool is_image_file(const fs::path& file);

/// The images in and below `folder`, sorted.
std::vector<fs::path> list_images(const fs::path& folder);

}  // namespace floret
