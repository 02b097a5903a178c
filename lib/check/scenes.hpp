#pragma once

#include "data/image_store.hpp"
#include "train/train_options.hpp"

namespace floret::check {

inline constexpr int scene_classes = 2;

/// Coloured blotches, 8-bit BGR.
cv::Mat blotches(cv::Size size, int seed);

/// Two batches of such images, each with a few labels.
ImageStore labelled_scenes(const TrainOptions& run);

}  // namespace floret::check
