#pragma once

#include <floret/detection.hpp>

#include <vector>

#include "core/json.hpp"

namespace floret::stereo {

/// One list for each frame. A frame is a list of {"box": [x1, y1, x2, y2], "class", "score"} or of bare boxes, or an
/// object with such a list as "detections"; several are a list of those objects, or one a line. A box without a class
/// gets −1.
std::vector<std::vector<Detection>> parse_boxes(std::string_view text, const std::string& origin);

Json to_json(const Detection& detection);

}  // namespace floret::stereo
