#include "image/image.hpp"

#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "core/limits.hpp"
#include "formats/paths.hpp"
#include "image/header.hpp"
#include "image/jpeg.hpp"
#include "image/orientation.hpp"

namespace floret::image {
namespace {

cv::Mat decode_by_opencv(std::string& bytes, int flags) {
  cv::Mat image;
  try {
    image = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), flags);
  } catch (const cv::Exception& error) {
    reject("not a readable image ({})", error.err);
  }
  if (image.empty()) reject("not a readable image");
  return image;
}

void check_image_header(const ImageHeader& header) {
  if (header.width * header.height > limits::image_pixels)
    reject("{}x{} pixels, but the limit is {}", header.width, header.height, limits::image_pixels);
  if (header.truncated) reject("the image is truncated");
  if (header.unnamed_bands > 0)
    reject("the file does not say which of its {} bands are red, green and blue; save those three as an RGB image",
           header.unnamed_bands);
  if (header.bits > 16)
    reject("its samples have {} bits, and the file does not say which value is white; save it with 8 or 16 bits",
           header.bits);
}

/// Cameras put 10, 12 or 14 bits into the low end of 16, which reads as nearly black. One image cannot show how many
/// they were, and scaling each by its own maximum would make a set's brightness arbitrary.
void require_full_range(const cv::Mat& eight_bits, std::string& bytes) {
  constexpr int brightest_of_14_bits = (1 << 14) - 1;
  constexpr int step_of_8_bits = 257;  // 65535 / 255
  constexpr int same_in_8_bits = 64;
  if (cv::norm(eight_bits, cv::NORM_INF) > same_in_8_bits) return;
  const cv::Mat deep = decode_by_opencv(bytes, cv::IMREAD_COLOR | cv::IMREAD_ANYDEPTH);
  if (deep.depth() != CV_16U) return;
  const auto brightest = static_cast<unsigned>(cv::norm(deep, cv::NORM_INF));
  if (brightest > brightest_of_14_bits) return;
  const cv::Mat_<std::uint16_t> samples = deep.reshape(1);
  const bool was_8_bits =
      std::all_of(samples.begin(), samples.end(), [](int sample) { return sample % step_of_8_bits == 0; });
  if (was_8_bits) return;  // truly dark
  reject(
      "its brightest value is {}, so it uses only {} of its 16 bits, and the file does not say how many bits the "
      "camera has; scale it to 8 or 16 bits (for 12 bits, with ImageMagick: mogrify -evaluate multiply 16 -depth 8)",
      brightest, std::bit_width(brightest));
}

UprightImage decode_image(std::string& bytes) {
  if (bytes.empty()) reject("the file is empty");
  const ImageHeader header = read_image_header(bytes);
  check_image_header(header);
  if (bytes.starts_with("\xFF\xD8")) {
    const cv::Mat stored = decode_jpeg(bytes);
    if (!stored.empty()) return {upright_image(stored, header.orientation), header.orientation};
  }
  // libtiff multiplies the colours by an unassociated alpha, which is how tools tag any fourth band, such as infrared.
  // Told that they are multiplied already, it leaves them as they are stored, as they are for a PNG.
  constexpr char associated_alpha = 1;
  if (header.straight_alpha_at != 0) bytes[header.straight_alpha_at] = associated_alpha;
  const cv::Mat image = decode_by_opencv(bytes, cv::IMREAD_COLOR);
  if (header.bits == 16) require_full_range(image, bytes);
  return {image, header.orientation};
}

}  // namespace

UprightImage read_upright_image(const fs::path& file) {
  std::string bytes = read_file(file, limits::image_bytes);
  return with_origin(file.string(), [&] { return decode_image(bytes); });
}

cv::Mat read_image(const fs::path& file) { return read_upright_image(file).pixels; }

void write_image(const fs::path& file, const cv::Mat& image) {
  const std::string extension = file.extension().string();
  if (!cv::haveImageWriter(extension)) reject("{}: cannot write this kind of image; use .jpg or .png", file.string());
  std::vector<uchar> bytes;
  if (!cv::imencode(extension, image, bytes)) reject("{}: this format cannot hold the image", file.string());
  write_file(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool is_image_file(const fs::path& file) {
  constexpr std::array<std::string_view, 9> extensions{".jpg", ".jpeg", ".jfif", ".mpo", ".png",
                                                       ".bmp", ".tif",  ".tiff", ".webp"};
  return std::ranges::count(extensions, formats::extension_of(file)) != 0 && !file.filename().string().starts_with('.');
}

bool is_unsupported_image(const fs::path& file) {
  constexpr std::array<std::string_view, 19> extensions{".heic", ".heif", ".avif", ".gif", ".jp2", ".jxl", ".pfm",
                                                        ".ppm",  ".pgm",  ".pnm",  ".exr", ".dng", ".cr2", ".cr3",
                                                        ".nef",  ".arw",  ".orf",  ".raf", ".rw2"};
  return std::ranges::count(extensions, formats::extension_of(file)) != 0;
}

std::vector<fs::path> list_images(const fs::path& folder) {
  std::vector<fs::path> files = formats::list_files(folder);
  std::erase_if(files, [](const fs::path& file) { return !is_image_file(file); });
  return files;
}

}  // namespace floret::image
