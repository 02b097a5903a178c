#pragma once

#include <floret/scan.hpp>

namespace floret::robot {

/// The image with each box, its number from 1, and its depth or its status.
cv::Mat draw_targets(const cv::Mat& left, const std::vector<Target>& targets);

/// The arm's x–y plane, with its reach, the stops and the flowers, numbered from 1. Those that are ok are filled.
cv::Mat draw_top_view(const Rig& rig, const std::vector<Flower>& flowers);

}  // namespace floret::robot
