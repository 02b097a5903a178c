#pragma once

#include <floret/scores.hpp>

#include <optional>
#include <vector>

#include "core/box.hpp"

namespace floret::metrics {

/// Every detection counts, however many an image has. Without a `confidence`, the one at which the smoothed class-mean
/// F1 peaks is taken. Precision and recall are interpolated linearly between the detections' scores. A class with no
/// detection at the confidence has a precision of 0, except where Ultralytics' method picks the confidence. COCO's
/// method ignores detections that find no label but lie in a crowd region of their class.
Scores score_detections(const std::vector<ImageResult>& images, int classes, ApMethod method,
                        std::optional<double> confidence = {});

}  // namespace floret::metrics
