#include <floret/devices.hpp>

#include <opencv2/videoio.hpp>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "formats/paths.hpp"
#include "image/image.hpp"
#include "image/video_frames.hpp"
#include "robot/frame_source.hpp"
#include "stereo/depth_maps.hpp"

namespace floret {
namespace {

class ImageFiles : public robot::FrameSource {
 public:
  ImageFiles(std::vector<fs::path> files, cv::Mat (*reader)(const fs::path&))
      : files_(std::move(files)), reader_(reader) {
    // A frame's place decides its rail position, so 10.png must follow 9.png.
    std::ranges::sort(files_,
                      [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  }

  std::optional<cv::Mat> read() override {
    if (next_ == files_.size()) return std::nullopt;
    const fs::path& file = files_[next_];
    ++next_;
    return reader_(file);
  }

 private:
  std::vector<fs::path> files_;
  cv::Mat (*reader_)(const fs::path&);
  std::size_t next_ = 0;
};

class VideoFile : public robot::FrameSource {
 public:
  explicit VideoFile(const fs::path& file) : video_(fs::absolute(file).string()) {
    if (!video_.isOpened()) reject("cannot open {} as a video", file.string());
    // OpenCV passes over a frame that it cannot decode, which would give every later one another stop's position.
    const int decoded = image::count_frames(file, image::VideoFrames::decodable);
    int stored = image::count_frames(file, image::VideoFrames::stored);
    const std::string extension = formats::extension_of(file);
    if (extension == ".avi" || extension == ".mp4" || extension == ".mov")  // the others only estimate their length
      stored = std::max(stored, static_cast<int>(video_.get(cv::CAP_PROP_FRAME_COUNT)));
    if (decoded < stored)
      reject("{}: only {} of its {} frames can be decoded, so the others cannot be matched to their stops",
             file.string(), decoded, stored);
  }

  std::optional<cv::Mat> read() override {
    cv::Mat frame;
    if (!video_.read(frame)) return std::nullopt;
    return frame;
  }

 private:
  cv::VideoCapture video_;
};

std::unique_ptr<robot::FrameSource> open_images(const fs::path& source, cv::Size size, const CaptureOptions& options) {
  if (!fs::exists(source)) reject("{} does not exist", source.string());
  if (fs::is_character_file(source)) return robot::open_v4l2(source, size, options);
  if (!fs::is_directory(source) && !image::is_image_file(source)) return std::make_unique<VideoFile>(source);
  std::vector<fs::path> files = fs::is_directory(source) ? image::list_images(source) : std::vector{source};
  if (files.empty()) reject("{} holds no images", source.string());
  return std::make_unique<ImageFiles>(std::move(files), image::read_image);
}

std::unique_ptr<robot::FrameSource> open_depth_images(const fs::path& source) {
  if (!fs::exists(source)) reject("{} does not exist", source.string());
  if (!fs::is_directory(source)) return std::make_unique<ImageFiles>(std::vector{source}, stereo::read_depth_image);
  std::vector<fs::path> files = formats::list_files(source);
  std::erase_if(
      files, [](const fs::path& file) { return !image::is_image_file(file) && formats::extension_of(file) != ".pfm"; });
  if (files.empty()) reject("{} holds no depth images", source.string());
  return std::make_unique<ImageFiles>(std::move(files), stereo::read_depth_image);
}

class StreamCamera : public Camera {
 public:
  StreamCamera(CameraSources sources, cv::Size eye, const CaptureOptions& options)
      : sources_(std::move(sources)), eye_(eye) {
    const bool has_right = !sources_.right.empty();
    const bool has_depth = !sources_.depth.empty();
    if (has_right && has_depth) reject("give either the right eye or depth images, not both");
    first_ = open_images(sources_.left, has_right || has_depth ? eye : cv::Size{2 * eye.width, eye.height}, options);
    if (!has_right && !has_depth) return;
    if (fs::is_character_file(sources_.left) != fs::is_character_file(second_name()))
      reject("of {} and {}, only one is a live camera", sources_.left.string(), second_name().string());
    second_ = has_right ? open_images(sources_.right, eye, options) : open_depth_images(sources_.depth);
  }

  std::optional<StereoPair> capture() override {
    first_->discard_old();
    if (second_) second_->discard_old();
    const std::optional<cv::Mat> first = first_->read();
    if (!second_) return first ? std::optional(split_eyes(*first)) : std::nullopt;

    const std::optional<cv::Mat> second = second_->read();
    if (first.has_value() != second.has_value())
      reject("{} and {} differ in their number of frames", sources_.left.string(), second_name().string());
    if (!first) return std::nullopt;
    if (!sources_.right.empty()) return StereoPair{*first, *second};
    StereoPair pair{*first};
    second->convertTo(pair.depth_mm, CV_32F, sources_.mm_per_depth_unit);
    return pair;
  }

 private:
  const fs::path& second_name() const { return sources_.right.empty() ? sources_.depth : sources_.right; }

  StereoPair split_eyes(const cv::Mat& frame) const {
    if (frame.cols != 2 * eye_.width || frame.rows != eye_.height)
      reject("{}: a frame is {}x{}, but the calibration is for two {}x{} images side by side", sources_.left.string(),
             frame.cols, frame.rows, eye_.width, eye_.height);
    return {frame.colRange(0, eye_.width), frame.colRange(eye_.width, frame.cols)};
  }

  CameraSources sources_;
  cv::Size eye_;
  std::unique_ptr<robot::FrameSource> first_, second_;
};

}  // namespace

std::unique_ptr<Camera> open_camera(const CameraSources& sources, cv::Size eye_size, const CaptureOptions& options) {
  return std::make_unique<StreamCamera>(sources, eye_size, options);
}

std::unique_ptr<Camera> open_camera(const fs::path& source, cv::Size eye_size, const CaptureOptions& options) {
  return open_camera(CameraSources{source}, eye_size, options);
}

}  // namespace floret
