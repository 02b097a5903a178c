#include "runtime/predict/video_output.hpp"

#include <fmt/format.h>

#include <cmath>

#include "image/video_frames.hpp"

namespace floret::runtime {
namespace {

/// OpenCV writes a rate as a decimal fraction, whose numerator MPEG-4 keeps in 16 bits.
double writable_rate(double rate) {
  constexpr double usual_rate = 30;
  constexpr double greatest_numerator = 65535;
  if (!(rate > 0)) return usual_rate;
  double denominator = 1000;
  while (denominator > 1 && rate * denominator > greatest_numerator) denominator /= 10;
  return std::clamp(std::round(rate * denominator), 1.0, greatest_numerator) / denominator;
}

}  // namespace

VideoOutput::VideoOutput(const fs::path& file, double rate, cv::Size size)
    : file_(file), draft_(fs::absolute(file).replace_filename(".unfinished" + file.extension().string())) {
  const bool is_avi = file.extension() == ".avi";
  const int codec = is_avi ? cv::VideoWriter::fourcc('M', 'J', 'P', 'G') : cv::VideoWriter::fourcc('m', 'p', '4', 'v');
  if (!writer_.open(draft_.string(), codec, writable_rate(rate), size))
    throw std::runtime_error(fmt::format("cannot write the video {}", file.string()));
}

VideoOutput::~VideoOutput() {
  writer_.release();
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void VideoOutput::write(const cv::Mat& frame) {
  writer_.write(frame);
  ++frames_;
}

void VideoOutput::finish() {
  writer_.release();
  const int written = image::count_frames(draft_, image::VideoFrames::stored);
  if (written != frames_)
    throw std::runtime_error(
        fmt::format("cannot write the video {}: only {} of its {} frames reached the disk, which may be full",
                    file_.string(), written, frames_));
  fs::rename(draft_, file_);
  sync_folder(draft_.parent_path());
}

}  // namespace floret::runtime
