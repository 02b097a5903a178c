#pragma once

#include "stereo/matcher.hpp"

namespace floret::stereo {

/// One channel, float or 16-bit, as it is stored. Throws InputError for any other image.
cv::Mat read_depth_image(const std::filesystem::path& file);

/// Full-frame SGBM (3-way, 5 px blocks) over the rig's range. The result is float, and NaN where it found no match.
cv::Mat dense_disparity(const Rig& rig, const cv::Mat& left, const cv::Mat& right);

/// The MSDP-Net paper's reading: the one pixel at the box's centre.
Measurement disparity_at_centre(const cv::Mat1f& disparity_px, const Box& box);
Measurement depth_at_centre(const Rig& rig, const cv::Mat1f& depth_mm, const Box& box);

/// Finds the target's surface in a depth image, past holes and things in front, and evaluates it at the box's centre.
Measurement depth_of_target(const Rig& rig, const cv::Mat1f& depth_mm, const Box& box);

}  // namespace floret::stereo
