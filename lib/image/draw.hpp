#pragma once

#include <opencv2/core/mat.hpp>

#include <string>
#include <vector>

#include "core/box.hpp"

namespace floret::image {

/// In BGR, chosen to stand out from foliage.
cv::Scalar class_colour(int class_id);

/// OpenCV's fonts have ASCII only.
void draw_text(const cv::Mat& canvas, const std::string& text, cv::Point baseline, const cv::Scalar& colour,
               double scale = 0.4);

/// Each box with its class and score. A class whose name is not ASCII is shown by number.
void draw_detections(const cv::Mat& canvas, const std::vector<Detection>& detections,
                     const std::vector<std::string>& names);

}  // namespace floret::image
