#include <fcntl.h>
#include <linux/videodev2.h>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <functional>

#include "core/error.hpp"
#include "image/jpeg.hpp"
#include "robot/fault.hpp"
#include "robot/file_descriptor.hpp"
#include "robot/frame_source.hpp"

// OpenCV's V4L2 reader hides which frames were waiting and which the driver marks as damaged, so this one is floret's.

namespace floret::robot {
namespace {

constexpr unsigned buffer_count = 4;
/// When the queue has been emptied, one frame may be on the wire and another on the sensor.
constexpr int frames_in_flight = 2;
/// Automatic exposure needs about this many frames after the stream starts.
constexpr int warm_up_frames = 10;
constexpr int most_damaged_frames = 10;
constexpr double frame_patience_s = 5;

std::vector<std::uint32_t> pixel_formats(const std::string& option) {
  if (option == "yuyv") return {V4L2_PIX_FMT_YUYV};
  if (option == "mjpeg") return {V4L2_PIX_FMT_MJPEG};
  return {V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_UYVY, V4L2_PIX_FMT_MJPEG, V4L2_PIX_FMT_GREY};
}

v4l2_buffer capture_buffer(unsigned index = 0) {
  return {.index = index, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
}

class V4l2Source : public FrameSource {
 public:
  V4l2Source(const fs::path& device, cv::Size size, const CaptureOptions& options)
      : name_(device.string()), size_(size), device_(open(device.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
    v4l2_capability capability{};
    if (device_.get() < 0 || !ask(VIDIOC_QUERYCAP, &capability))
      reject("cannot open {} as a V4L2 camera: {}", name_, errno_text());
    choose_format(options.format);
    set_controls(options);
    start();
  }

  void discard_old() override {
    while (take_buffer(0, {})) {
    }
    frames_to_skip_ = std::max(frames_to_skip_, frames_in_flight);
  }

  std::optional<cv::Mat> read() override {
    const auto next = [&](const std::function<void(std::string_view)>& use) {
      if (!take_buffer(frame_patience_s, use))
        withhold(Fault::camera, "the camera {} gave no frame in {} s", name_, frame_patience_s);
    };
    for (; frames_to_skip_ > 0; --frames_to_skip_) next({});
    cv::Mat image;
    for (int tries = 0; image.empty() && tries < most_damaged_frames; ++tries)
      next([&](std::string_view bytes) {
        image = decode_v4l2_frame(bytes, format_.pixelformat, size_, format_.bytesperline);
      });
    if (image.empty())
      withhold(Fault::camera, "the camera {} gave {} damaged frames in a row: check its cable and its USB port", name_,
               most_damaged_frames);
    return image;
  }

 private:
  using Mapping = std::unique_ptr<char, std::function<void(char*)>>;

  bool ask(unsigned long request, void* argument) const {
    int result = 0;
    do {
      result = ioctl(device_.get(), request, argument);
    } while (result < 0 && errno == EINTR);
    return result == 0;
  }

  void choose_format(const std::string& option) {
    for (const std::uint32_t wanted : pixel_formats(option)) {
      v4l2_format format{.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
      format.fmt.pix = {static_cast<unsigned>(size_.width), static_cast<unsigned>(size_.height), wanted,
                        V4L2_FIELD_NONE};
      if (!ask(VIDIOC_S_FMT, &format) && errno == EBUSY) reject("the camera {} is in use by another program", name_);
      if (!ask(VIDIOC_G_FMT, &format)) reject("{} gives no video: {}", name_, errno_text());
      // A driver answers with the nearest that it has.
      format_ = format.fmt.pix;
      if (format_.pixelformat == wanted && cv::Size(format_.width, format_.height) == size_) return;
    }
    reject("the camera {} has no {}x{} frames{}, which the calibration needs; its nearest are {}x{}", name_,
           size_.width, size_.height,
           option == "auto" ? " in YUYV, UYVY, MJPEG or grey" : " in capture.format " + option, format_.width,
           format_.height);
  }

  void set_control(std::uint32_t id, int value, const char* key) const {
    v4l2_control control{id, value};
    if (!ask(VIDIOC_S_CTRL, &control)) reject("the camera {} cannot fix {}: {}", name_, key, errno_text());
    // A driver takes the nearest value within its range.
    if (std::abs(control.value - value) > value / 10)
      reject("{} is outside the range of the camera {}, which took {:.3g} times as much", key, name_,
             1.0 * control.value / value);
  }

  void set_controls(const CaptureOptions& options) const {
    constexpr double exposure_units_per_ms = 10;
    if (options.exposure_ms) {
      set_control(V4L2_CID_EXPOSURE_AUTO, V4L2_EXPOSURE_MANUAL, "capture.exposure_ms");
      set_control(V4L2_CID_EXPOSURE_ABSOLUTE, cvRound(*options.exposure_ms * exposure_units_per_ms),
                  "capture.exposure_ms");
    }
    if (options.white_balance_k) {
      set_control(V4L2_CID_AUTO_WHITE_BALANCE, 0, "capture.white_balance_k");
      set_control(V4L2_CID_WHITE_BALANCE_TEMPERATURE, *options.white_balance_k, "capture.white_balance_k");
    }
    if (options.gain) {
      v4l2_control manual_gain{V4L2_CID_AUTOGAIN, 0};
      ask(VIDIOC_S_CTRL, &manual_gain);  // most USB cameras have no such switch
      set_control(V4L2_CID_GAIN, *options.gain, "capture.gain");
    }
  }

  void start() {
    v4l2_requestbuffers request{buffer_count, V4L2_BUF_TYPE_VIDEO_CAPTURE, V4L2_MEMORY_MMAP};
    if (!ask(VIDIOC_REQBUFS, &request)) reject("cannot stream from {}: {}", name_, errno_text());
    for (unsigned index = 0; index < request.count; ++index) {
      v4l2_buffer buffer = capture_buffer(index);
      void* start = ask(VIDIOC_QUERYBUF, &buffer)
                        ? mmap(nullptr, buffer.length, PROT_READ, MAP_SHARED, device_.get(), buffer.m.offset)
                        : MAP_FAILED;
      if (start == MAP_FAILED) reject("cannot map the buffers of {}: {}", name_, errno_text());
      buffers_.emplace_back(static_cast<char*>(start),
                            [length = buffer.length](char* bytes) { munmap(bytes, length); });
      if (!ask(VIDIOC_QBUF, &buffer)) reject("cannot queue the buffers of {}: {}", name_, errno_text());
    }
    int type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    if (ask(VIDIOC_STREAMON, &type)) return;
    reject("cannot start {}: {}", name_,
           errno == ENOSPC ? "its USB bus is too full; set capture.format=mjpeg, or use another port" : errno_text());
  }

  /// Lends the next buffer to `use`, unless the driver marks it as damaged. Returns whether one came in time.
  bool take_buffer(double timeout_s, const std::function<void(std::string_view)>& use) {
    if (!device_.becomes_readable(timeout_s)) return false;
    v4l2_buffer buffer = capture_buffer();
    if (!ask(VIDIOC_DQBUF, &buffer)) withhold(Fault::camera, "the camera {} has failed: {}", name_, errno_text());
    if (use && (buffer.flags & V4L2_BUF_FLAG_ERROR) == 0) use({buffers_.at(buffer.index).get(), buffer.bytesused});
    if (!ask(VIDIOC_QBUF, &buffer)) withhold(Fault::camera, "the camera {} has failed: {}", name_, errno_text());
    return true;
  }

  std::string name_;
  cv::Size size_;
  FileDescriptor device_;
  v4l2_pix_format format_{};
  std::vector<Mapping> buffers_;
  int frames_to_skip_ = warm_up_frames;
};

cv::Mat decode_motion_jpeg(std::string_view bytes) {
  try {
    cv::Mat image = image::decode_jpeg(bytes);
    if (!image.empty() || bytes.empty()) return image;
    return cv::imdecode(std::vector<uchar>(bytes.begin(), bytes.end()), cv::IMREAD_COLOR);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

cv::Mat decode_v4l2_frame(std::string_view bytes, std::uint32_t pixel_format, cv::Size size, std::size_t row_bytes) {
  if (pixel_format == V4L2_PIX_FMT_MJPEG) return decode_motion_jpeg(bytes);
  const int channels = pixel_format == V4L2_PIX_FMT_GREY ? 1 : 2;
  row_bytes = std::max<std::size_t>(row_bytes, channels * size.width);
  if (bytes.size() < row_bytes * size.height) return {};
  const cv::Mat packed(size, CV_8UC(channels), const_cast<char*>(bytes.data()), row_bytes);
  int conversion = cv::COLOR_YUV2BGR_YUYV;
  if (pixel_format == V4L2_PIX_FMT_UYVY) conversion = cv::COLOR_YUV2BGR_UYVY;
  if (pixel_format == V4L2_PIX_FMT_GREY) conversion = cv::COLOR_GRAY2BGR;
  cv::Mat image;
  cv::cvtColor(packed, image, conversion);
  return image;
}

std::unique_ptr<FrameSource> open_v4l2(const fs::path& device, cv::Size size, const CaptureOptions& options) {
  return std::make_unique<V4l2Source>(device, size, options);
}

}  // namespace floret::robot
