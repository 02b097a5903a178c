#include "data/image_header.hpp"

#include <cstdlib>

namespace floret {
namespace {

/// Integers at any offset; bytes past the end read as zero.
struct HeaderBytes {
  std::string_view bytes;
  bool big_endian = false;

  std::uint64_t operator()(std::uint64_t offset, int size) const {
    std::uint64_t value = 0;
    for (int i = 0; i < size; ++i) {
      const std::uint64_t at = offset + (big_endian ? i : size - 1 - i);
      value = value << 8U | (at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0U);
    }
    return value;
  }
};

/// Follows the markers (ITU-T T.81, annex B) to the end of the image. Skipping segments by their length passes over
/// an embedded thumbnail, which has an end marker of its own.
ImageHeader jpeg_header(std::string_view bytes) {
  const HeaderBytes read{bytes, true};
  ImageHeader header{.truncated = true};
  for (std::size_t at = bytes.find('\xFF', 2); header.truncated && at < bytes.size(); at = bytes.find('\xFF', at)) {
    const std::uint64_t marker = read(++at, 1);
    if (marker == 0xD9) header.truncated = false;
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD9)) continue;  // these have no segment
    const bool starts_frame = marker >> 4U == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    if (starts_frame && header.width == 0) header = {read(at + 6, 2), read(at + 4, 2), true};
    at += 1 + read(at + 1, 2);
  }
  return header;
}

ImageHeader png_header(std::string_view bytes) {
  const HeaderBytes read{bytes, true};
  constexpr std::size_t framing = 12;  // a chunk's length, type and checksum
  std::uint64_t at = 8;
  while (at + framing <= bytes.size() && bytes.substr(at + 4, 4) != "IEND") at += framing + read(at, 4);
  return {read(16, 4), read(20, 4), at + framing > bytes.size()};
}

ImageHeader bmp_header(std::string_view bytes) {
  const HeaderBytes read{bytes};
  if (read(14, 4) == 12) return {read(18, 2), read(20, 2)};  // the OS/2 header
  // A negative height means that rows run from the top.
  const std::uint64_t height = std::abs(std::int64_t{static_cast<std::int32_t>(read(22, 4))}), width = read(18, 4);
  const std::uint64_t row_bytes = (width * read(28, 2) + 31) / 32 * 4, compression = read(30, 4);
  return {width, height, compression == 0 && read(10, 4) + row_bytes * height > bytes.size()};
}

ImageHeader tiff_header(std::string_view bytes) {
  const HeaderBytes read{bytes, bytes[0] == 'M'};
  const std::uint64_t directory = read(4, 4), end = directory + 2 + 12 * read(directory, 2);
  ImageHeader header{.truncated = end > bytes.size()};
  for (std::uint64_t entry = directory + 2; entry < end; entry += 12) {
    const std::uint64_t tag = read(entry, 2), value = read(entry + 8, read(entry + 2, 2) == 3 ? 2 : 4);
    if (tag == 256) header.width = value;
    if (tag == 257) header.height = value;
  }
  return header;
}

/// Only the extended form can describe an image of more than 16,384 pixels a side.
ImageHeader webp_header(std::string_view bytes) {
  const HeaderBytes read{bytes};
  const bool truncated = read(4, 4) + 8 > bytes.size();
  if (bytes.substr(0, 16).ends_with("VP8X")) return {read(24, 3) + 1, read(27, 3) + 1, truncated};
  return {.truncated = truncated};
}

}  // namespace

ImageHeader read_image_header(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xD8")) return jpeg_header(bytes);
  if (bytes.starts_with("\x89PNG")) return png_header(bytes);
  if (bytes.starts_with("BM")) return bmp_header(bytes);
  if (bytes.starts_with("II*\0"sv) || bytes.starts_with("MM\0*"sv)) return tiff_header(bytes);
  if (bytes.starts_with("RIFF")) return webp_header(bytes);
  return {};
}

}  // namespace floret
