#pragma once

#include <cstdint>
#include <string_view>

namespace floret {

/// What an image file's structure shows without decoding it.
struct ImageHeader {
  std::uint64_t width = 0, height = 0;  ///< As stored; 0 if the structure does not say.
  bool truncated = false;
};

/// Knows JPEG, PNG, BMP, TIFF and WebP by their content. OpenCV cannot do this job: it gives no size before it
/// allocates the pixels, and it fills the missing part of a JPEG with grey.
ImageHeader read_image_header(std::string_view bytes);

}  // namespace floret
