#pragma once

#include <opencv2/videoio.hpp>

#include "core/files.hpp"

namespace floret::runtime {

/// A video that is either whole or absent. OpenCV's writer reports no failure, not even a full disk.
class VideoOutput {
 public:
  /// An AVI holds Motion JPEG, and anything else MPEG-4. `rate` is in frames a second; 0 stands for unknown.
  VideoOutput(const fs::path& file, double rate, cv::Size size);
  VideoOutput(const VideoOutput&) = delete;
  VideoOutput& operator=(const VideoOutput&) = delete;
  ~VideoOutput();

  void write(const cv::Mat& frame);
  /// Reads the frames back, and only then gives the file its name.
  void finish();

 private:
  fs::path file_, draft_;
  cv::VideoWriter writer_;
  int frames_ = 0;
};

}  // namespace floret::runtime
