#include "image/header.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace floret::image {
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

  std::string_view part(std::uint64_t offset, std::uint64_t size) const {
    return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
  }
};

/// The first directory of a TIFF or BigTIFF file, or of an EXIF block, which has the same form.
class TiffDirectory {
 public:
  enum Tag {
    width = 256,
    height = 257,
    bits_per_sample = 258,
    photometric = 262,
    orientation = 274,
    samples_per_pixel = 277,
    extra_samples = 338
  };

  explicit TiffDirectory(std::string_view bytes) : read_{bytes, bytes.starts_with('M')} {
    const bool is_big = read_(2, 2) == '+';
    word_ = is_big ? 8 : 4;
    const int count_size = is_big ? 8 : 2;
    const std::uint64_t start = std::min<std::uint64_t>(read_(word_, word_), bytes.size());
    const std::uint64_t entries = std::min<std::uint64_t>(read_(start, count_size), bytes.size());
    begin_ = start + count_size;
    end_ = begin_ + entries * entry_size();
  }

  bool is_truncated() const { return end_ > read_.bytes.size(); }

  /// The tag's first value, which may have 32 bits.
  std::uint64_t value(Tag tag, std::uint64_t otherwise) const {
    const Place place = find(tag);
    if (place.size == 0) return otherwise;
    return std::min<std::uint64_t>(read_(place.at, place.size), std::numeric_limits<std::uint32_t>::max());
  }

  /// Where the lowest byte of that value is.
  std::uint64_t low_byte_at(Tag tag) const {
    const Place place = find(tag);
    return read_.big_endian ? place.at + place.size - 1 : place.at;
  }

 private:
  struct Place {
    std::uint64_t at = 0;
    int size = 0;
  };

  /// An entry holds a tag, a type, a count, and the values if they fit in a word, or else their offset.
  int entry_size() const { return 4 + 2 * word_; }

  Place find(Tag tag) const {
    constexpr std::uint64_t short_type = 3;
    constexpr std::uint64_t long8_type = 16;
    const std::uint64_t end = std::min<std::uint64_t>(end_, read_.bytes.size());
    for (std::uint64_t entry = begin_; entry < end; entry += entry_size()) {
      if (read_(entry, 2) != tag) continue;
      const std::uint64_t type = read_(entry + 2, 2);
      int size = 4;
      if (type == short_type) size = 2;
      if (type == long8_type) size = 8;
      const std::uint64_t field = entry + 4 + word_;
      const bool is_inline = read_(entry + 4, word_) <= static_cast<std::uint64_t>(word_ / size);
      return {is_inline ? field : std::min<std::uint64_t>(read_(field, word_), read_.bytes.size()), size};
    }
    return {};
  }

  HeaderBytes read_;
  int word_ = 4;
  std::uint64_t begin_ = 0, end_ = 0;
};

constexpr std::string_view exif_mark{"Exif\0\0", 6};

/// 1, which is upright, unless the block gives another that is valid.
int exif_orientation(std::string_view block) {
  if (block.starts_with(exif_mark)) block.remove_prefix(exif_mark.size());
  const std::uint64_t orientation = TiffDirectory(block).value(TiffDirectory::orientation, 1);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

/// Follows the markers (ITU-T T.81, annex B) to the end of the image. Skipping segments by their length passes over
/// an embedded thumbnail, which has an end marker of its own.
ImageHeader jpeg_header(std::string_view bytes) {
  const HeaderBytes read{bytes, true};
  ImageHeader header{.truncated = true};
  std::string_view exif;
  for (std::size_t at = bytes.find('\xFF', 2); header.truncated && at < bytes.size(); at = bytes.find('\xFF', at)) {
    ++at;
    const std::uint64_t marker = read(at, 1);
    if (marker == 0xD9) header.truncated = false;
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD9)) continue;  // these have no segment
    const bool starts_frame = marker >> 4U == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    if (starts_frame && header.width == 0) header = {read(at + 6, 2), read(at + 4, 2), true};
    const std::uint64_t length = read(at + 1, 2);
    const std::string_view segment = read.part(at + 3, length);
    if (marker == 0xE1 && exif.empty() && segment.starts_with(exif_mark)) exif = segment;
    at += 1 + length;
  }
  header.orientation = exif_orientation(exif);
  return header;
}

ImageHeader png_header(std::string_view bytes) {
  const HeaderBytes read{bytes, true};
  constexpr std::size_t framing = 12;  // a chunk's length, type and checksum
  ImageHeader header{.width = read(16, 4), .height = read(20, 4), .bits = read(24, 1)};
  std::uint64_t at = 8;
  for (; at + framing <= bytes.size() && read.part(at + 4, 4) != "IEND"; at += framing + read(at, 4))
    if (read.part(at + 4, 4) == "eXIf") header.orientation = exif_orientation(read.part(at + 8, read(at, 4)));
  header.truncated = at + framing > bytes.size();
  return header;
}

ImageHeader bmp_header(std::string_view bytes) {
  const HeaderBytes read{bytes};
  if (read(14, 4) == 12) return {read(18, 2), read(20, 2)};  // the OS/2 header
  // A negative height means that rows run from the top.
  const std::uint64_t height = std::abs(std::int64_t{static_cast<std::int32_t>(read(22, 4))});
  const std::uint64_t width = read(18, 4);
  const std::uint64_t row_bytes = (width * read(28, 2) + 31) / 32 * 4;
  const std::uint64_t compression = read(30, 4);
  return {width, height, compression == 0 && read(10, 4) + row_bytes * height > bytes.size()};
}

ImageHeader tiff_header(std::string_view bytes) {
  constexpr std::uint64_t grey_from_black = 1;  // and 0 is grey from white
  constexpr std::uint64_t rgb = 2;
  constexpr std::uint64_t unassociated_alpha = 2;
  const TiffDirectory tiff(bytes);
  ImageHeader header{.width = tiff.value(TiffDirectory::width, 0),
                     .height = tiff.value(TiffDirectory::height, 0),
                     .truncated = tiff.is_truncated(),
                     .orientation = exif_orientation(bytes),
                     .bits = tiff.value(TiffDirectory::bits_per_sample, 1)};
  const std::uint64_t bands = tiff.value(TiffDirectory::samples_per_pixel, 1);
  if (bands >= 3 && tiff.value(TiffDirectory::photometric, rgb) <= grey_from_black) header.unnamed_bands = bands;
  if (tiff.value(TiffDirectory::extra_samples, 0) == unassociated_alpha)
    header.straight_alpha_at = tiff.low_byte_at(TiffDirectory::extra_samples);
  return header;
}

/// Only the extended form can hold EXIF, or describe an image of more than 16,384 pixels a side.
ImageHeader webp_header(std::string_view bytes) {
  const HeaderBytes read{bytes};
  ImageHeader header{.truncated = read(4, 4) + 8 > bytes.size()};
  if (read.part(12, 4) != "VP8X") return header;
  header.width = read(24, 3) + 1;
  header.height = read(27, 3) + 1;
  constexpr std::size_t framing = 8;  // a chunk's type and length; its content is padded to an even length
  for (std::uint64_t at = 12; at < bytes.size(); at += framing + (read(at + 4, 4) + 1) / 2 * 2)
    if (read.part(at, 4) == "EXIF") header.orientation = exif_orientation(read.part(at + framing, read(at + 4, 4)));
  return header;
}

}  // namespace

ImageHeader read_image_header(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xD8")) return jpeg_header(bytes);
  if (bytes.starts_with("\x89PNG")) return png_header(bytes);
  if (bytes.starts_with("BM")) return bmp_header(bytes);
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
    if (bytes.starts_with(mark)) return tiff_header(bytes);
  if (bytes.starts_with("RIFF")) return webp_header(bytes);
  return {};
}

}  // namespace floret::image
