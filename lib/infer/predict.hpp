#pragma once

#include <span>

#include "data/letterbox.hpp"
#include "infer/nms.hpp"
#include "nn/network.hpp"

namespace floret {

/// An 8-bit BGR image, at its own size or already at that of `fit.content`, and its place in the input.
struct FittedImage {
  cv::Mat image;
  Letterbox fit;
};

/// The one way from images to boxes, for prediction and validation alike. The images share one input size. The network
/// is in evaluation mode on the runtime's device. Boxes are in source pixels, and clipped to the image if `clip`.
std::vector<std::vector<Detection>> predict(nn::Network& network, const Runtime& runtime,
                                            std::span<const FittedImage> images, const NmsOptions& nms,
                                            bool clip = true);

}  // namespace floret
