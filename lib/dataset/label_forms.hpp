#pragma once

// A YOLO row of more than six values is a polygon, unless a tool wrote a box first and then points. Each function takes
// a row's values, class included.

#include <vector>

#include "dataset/labels.hpp"

namespace floret::dataset {

using RowValues = std::vector<double>;

/// The box that the row stands for: the one it starts with, or the bounds of its polygon.
StatedBox box_of_row(const RowValues& row);

/// Whether one file's rows are boxes followed by keypoints, which would be misread as polygons.
bool are_keypoint_rows(const std::vector<RowValues>& rows);

}  // namespace floret::dataset
