#include <floret/devices.hpp>

#include <opencv2/videoio.hpp>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "data/image.hpp"

namespace floret {
namespace {

StereoPair split_eyes(const cv::Mat& frame, cv::Size eye, const fs::path& source) {
  if (frame.cols != 2 * eye.width || frame.rows != eye.height)
    reject("{}: the frame is {}x{}, but the calibration is for two {}x{} images side by side", source.string(),
           frame.cols, frame.rows, eye.width, eye.height);
  return {frame.colRange(0, eye.width), frame.colRange(eye.width, frame.cols)};
}

class ImageCamera : public Camera {
 public:
  ImageCamera(std::vector<fs::path> files, cv::Size eye) : files_(std::move(files)), eye_(eye) {
    // A frame's place decides its rail position, so 10.png must follow 9.png.
    std::ranges::sort(files_,
                      [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  }

  std::optional<StereoPair> capture() override {
    if (next_ == files_.size()) return std::nullopt;
    const fs::path& file = files_[next_++];
    return split_eyes(read_image(file), eye_, file);
  }

 private:
  std::vector<fs::path> files_;
  cv::Size eye_;
  std::size_t next_ = 0;
};

class VideoCamera : public Camera {
 public:
  VideoCamera(const fs::path& source, cv::Size eye)
      : source_(source),
        eye_(eye),
        live_(fs::is_character_file(source)),
        video_(fs::absolute(source).string(), live_ ? cv::CAP_V4L2 : cv::CAP_ANY) {
    if (!video_.isOpened()) reject("cannot open {} as a {}", source.string(), live_ ? "V4L2 camera" : "video");
    if (!live_) return;
    video_.set(cv::CAP_PROP_FOURCC, cv::VideoWriter::fourcc('Y', 'U', 'Y', 'V'));
    video_.set(cv::CAP_PROP_FRAME_WIDTH, 2 * eye.width);
    video_.set(cv::CAP_PROP_FRAME_HEIGHT, eye.height);
  }

  std::optional<StereoPair> capture() override {
    // The driver's four buffers, and the frame being exposed, date from before the rail stopped.
    constexpr int stale_frames = 5;
    for (int i = 0; live_ && i < stale_frames; ++i) video_.grab();
    cv::Mat frame;
    if (video_.read(frame)) return split_eyes(frame, eye_, source_);
    if (live_) throw std::runtime_error(fmt::format("the camera {} gives no frames", source_.string()));
    return std::nullopt;
  }

 private:
  fs::path source_;
  cv::Size eye_;
  bool live_;
  cv::VideoCapture video_;
};

}  // namespace

std::unique_ptr<Camera> open_camera(const fs::path& source, cv::Size eye_size) {
  if (!fs::exists(source)) reject("{} does not exist", source.string());
  if (!fs::is_directory(source) && !is_image_file(source)) return std::make_unique<VideoCamera>(source, eye_size);
  std::vector<fs::path> files = fs::is_directory(source) ? list_images(source) : std::vector{source};
  if (files.empty()) reject("{} holds no images", source.string());
  return std::make_unique<ImageCamera>(std::move(files), eye_size);
}

}  // namespace floret
