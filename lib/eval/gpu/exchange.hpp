#pragma once

#include "eval/backend.hpp"
#include "kernels/candidates.hpp"

namespace floret::eval::gpu {

/// The memory through which a batch's images go to a GPU in one copy, and its boxes come back in another.
class Exchange {
 public:
  /// How many times the input's size the room for each of these images must be. It is one of a few values, since a
  /// graph copies a fixed number of bytes.
  static int room_needed(std::span<const FittedImage> images);

  /// `most_boxes` is for each image.
  Exchange(int batch, cv::Size input, int room, int most_boxes, at::Device device);

  /// On the host, while the GPU is not using it.
  void write(std::span<const FittedImage> images, const runtime::NmsOptions& nms);

  // These launch work on the current stream.

  /// Copies what was written, clears the counts, and returns the letterboxed input.
  Tensor upload(at::ScalarType type, bool padded) const;
  void download() const;

  // Addresses on the device.

  const kernels::DetectionLimits* limits() const;
  kernels::ImageCounts* counts() const;
  /// [most_boxes, batch]
  Detection* boxes() const;

  // On the host, once the download is over.

  std::span<const kernels::ImageCounts> downloaded_counts() const;
  /// An image with very many boxes takes a second copy.
  std::vector<std::vector<Detection>> read() const;

 private:
  std::int64_t result_bytes(std::int64_t boxes) const;

  int batch_;
  cv::Size input_;
  std::int64_t header_bytes_, image_bytes_;
  int downloaded_boxes_;
  Tensor request_, device_request_;  ///< The limits, each image's fit, then each image's pixels
  Tensor result_, device_result_;    ///< Each image's counts, then the boxes
};

}  // namespace floret::eval::gpu
