#pragma once

#include <opencv2/core/types.hpp>

#include <vector>

#include "core/box.hpp"

namespace floret::runtime {

/// Evenly spread squares of that side which cover the image, and share at least `overlap` of a side with a neighbour.
std::vector<cv::Rect> cut_tiles(cv::Size image, int side, double overlap);

/// Joins each tile's detections, which are in its own pixels, into the image's, the most confident first. A target that
/// several tiles saw is reported once: from a tile that holds it whole, or else as the union of its parts.
std::vector<Detection> merge_tiles(const std::vector<cv::Rect>& tiles, const std::vector<std::vector<Detection>>& found,
                                   bool agnostic);

}  // namespace floret::runtime
