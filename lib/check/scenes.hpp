#pragma once

#include <floret/train_options.hpp>

#include "dataset/image_store.hpp"

namespace floret::check {

inline constexpr int scene_classes = 2;

/// Coloured blotches, 8-bit BGR.
cv::Mat blotches(cv::Size size, int seed);

/// Two batches of such images, each with a few labels.
dataset::ImageStore labelled_scenes(const TrainOptions& run);

}  // namespace floret::check
