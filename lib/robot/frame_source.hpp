#pragma once

#include <floret/rig.hpp>

#include <opencv2/core/mat.hpp>

#include <memory>
#include <optional>

#include "core/files.hpp"

namespace floret::robot {

/// One stream of images: a device, a video or a folder.
class FrameSource {
 public:
  virtual ~FrameSource() = default;
  /// Forgets the frames so far. Two devices are both told before either is read, so that they expose together.
  virtual void discard_old() {}
  /// Nothing at the end of a recording.
  virtual std::optional<cv::Mat> read() = 0;
};

/// Throws InputError if the device cannot give that size, or cannot take an option.
std::unique_ptr<FrameSource> open_v4l2(const fs::path& device, cv::Size size, const CaptureOptions& options);

/// A V4L2 buffer as BGR. It is empty if the buffer is cut short or damaged, as after a lost USB packet.
cv::Mat decode_v4l2_frame(std::string_view bytes, std::uint32_t pixel_format, cv::Size size, std::size_t row_bytes);

}  // namespace floret::robot
