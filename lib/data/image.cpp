#include "data/image.hpp"

#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <array>

#include "core/limits.hpp"
#include "data/image_header.hpp"
#include "data/paths.hpp"

namespace floret {

cv::Mat read_image(const fs::path& file) {
  std::string bytes = read_file(limits::at_most(limits::image_bytes, file));
  if (bytes.empty()) reject("{}: the file is empty", file.string());
  const ImageHeader header = read_image_header(bytes);
  if (header.width * header.height > limits::image_pixels)
    reject("{}: {}x{} pixels, but the limit is {}", file.string(), header.width, header.height, limits::image_pixels);
  if (header.truncated) reject("{}: the image is truncated", file.string());
  cv::Mat image;
  try {
    image = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), cv::IMREAD_COLOR);
  } catch (const cv::Exception& error) {
    reject("{}: not a readable image ({})", file.string(), error.err);
  }
  if (image.empty()) reject("{}: not a readable image", file.string());
  return image;
}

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
  return std::ranges::count(extensions, extension_of(file)) != 0 && !file.filename().string().starts_with('.');
}

std::vector<fs::path> list_images(const fs::path& folder) {
  std::vector<fs::path> files = list_files(folder);
  std::erase_if(files, [](const fs::path& file) { return !is_image_file(file); });
  return files;
}

}  // namespace floret
