#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/box.hpp"
#include "dataset/problems.hpp"

namespace floret::dataset {

/// One image's boxes, in fractions of the image, as every reader of annotations gathers them.
struct ImageLabels {
  std::vector<Label> labels;
  int clipped = 0;  ///< How many overhung the image.
  Problems problems;
};

/// A coordinate in fractions of the image passes 1 a little if its box overhangs. One in pixels passes this by far.
constexpr double farthest_fraction = 2;

/// A box as a file gives it.
struct StatedBox {
  double x1 = 0, y1 = 0, x2 = 0, y2 = 0;
  int class_id = 0;
  int line = 0;
};

StatedBox grown_to_hold(StatedBox box, double x, double y);

/// Clips boxes, in fractions, to the image. Empty and repeated ones are left out with a warning; inverted ones, ones
/// off the image and too many are errors. These are added to `problems`, which are those met while parsing `file`.
ImageLabels admit_boxes(const std::vector<StatedBox>& boxes, const fs::path& file, Problems problems);

/// Parses YOLO rows: class cx cy w h [score], a class and a polygon's points, or a box and then its polygon. `file` is
/// only for messages.
ImageLabels parse_labels(std::string_view text, const fs::path& file, std::optional<int> classes);

/// YOLO rows, exact to a hundredth of a pixel in an image 100,000 wide.
std::string format_labels(const std::vector<Label>& labels);

}  // namespace floret::dataset
