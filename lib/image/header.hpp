#pragma once

#include <cstdint>
#include <string_view>

namespace floret::image {

/// What an image file's structure shows without decoding it.
struct ImageHeader {
  std::uint64_t width = 0, height = 0;  ///< As stored; 0 if the structure does not say.
  bool truncated = false;
  int orientation = 1;                  ///< EXIF's, from 1 to 8.
  std::uint64_t bits = 8;               ///< Of one sample.
  std::uint64_t unnamed_bands = 0;      ///< Of a TIFF with three or more that calls the first grey and none a colour.
  std::uint64_t straight_alpha_at = 0;  ///< The byte by which a TIFF calls its extra band unassociated alpha, or 0.
};

/// Knows JPEG, PNG, BMP, TIFF and WebP by their content. OpenCV cannot do this job: it gives no size before it
/// allocates the pixels, and it fills the missing part of a JPEG with grey.
ImageHeader read_image_header(std::string_view bytes);

}  // namespace floret::image
