#pragma once

// Only a header, so that floret::image does not link OpenCV's videoio.

#include <opencv2/videoio.hpp>

#include "core/files.hpp"

namespace floret::image {

enum class VideoFrames { stored, decodable };

inline int count_frames(const fs::path& file, VideoFrames kind) {
  constexpr int undecoded = -1;
  cv::VideoCapture video(fs::absolute(file).string());
  if (kind == VideoFrames::stored) video.set(cv::CAP_PROP_FORMAT, undecoded);
  int count = 0;
  while (video.grab()) ++count;
  return count;
}

}  // namespace floret::image
