#include "data/image.hpp"

#include <opencv2/imgcodecs.hpp>

#include <algorithm>
#include <array>

#include "core/error.hpp"

namespace floret {

cv::Mat read_image(const fs::path& file) {
  std::string bytes = read_file(file);
  if (bytes.empty()) reject("{}: the file is empty", file.string());
  cv::Mat image = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), cv::IMREAD_COLOR);
  if (image.empty()) reject("{}: not a readable image", file.string());
  return image;
}

void write_image(const fs::path& file, const cv::Mat& image) {
  std::vector<uchar> bytes;
  cv::imencode(file.extension().string(), image, bytes);
  write_file(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool is_image_file(const fs::path& file) {
  constexpr std::array<std::string_view, 7> extensions{".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"};
  std::string extension = file.extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::count(extensions, extension) != 0 && !file.filename().string().starts_with('.');
}

std::vector<fs::path> list_images(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file() && is_image_file(entry.path())) files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

}  // namespace floret
