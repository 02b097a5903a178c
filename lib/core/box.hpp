#pragma once

#include <floret/detection.hpp>

#include <algorithm>
#include <vector>

namespace floret::inline core {

/// A true box. Its holder says whether it is in pixels or in fractions of the image.
struct Label {
  Box box;
  int class_id = 0;

  friend constexpr bool operator==(const Label&, const Label&) = default;
};

/// One image's boxes, in pixels.
struct ImageResult {
  std::vector<Label> truth;
  std::vector<Detection> detections;
  int width = 0, height = 0;
  std::vector<Label> crowds;  ///< Regions of objects that are not labelled one by one.
};

constexpr Box scaled(const Box& box, float x, float y) { return {box.x1 * x, box.y1 * y, box.x2 * x, box.y2 * y}; }

constexpr Box shifted(const Box& box, float x, float y) { return {box.x1 + x, box.y1 + y, box.x2 + x, box.y2 + y}; }

/// The part of `box` inside `window`; its area is zero if they do not meet.
constexpr Box clipped(const Box& box, const Box& window) {
  return {std::clamp(box.x1, window.x1, window.x2), std::clamp(box.y1, window.y1, window.y2),
          std::clamp(box.x2, window.x1, window.x2), std::clamp(box.y2, window.y1, window.y2)};
}

constexpr double iou(const Box& a, const Box& b) {
  const double width = double{std::min(a.x2, b.x2)} - std::max(a.x1, b.x1);
  const double height = double{std::min(a.y2, b.y2)} - std::max(a.y1, b.y1);
  if (width <= 0 || height <= 0) return 0;
  const auto area = [](const Box& box) { return (double{box.x2} - box.x1) * (double{box.y2} - box.y1); };
  return width * height / (area(a) + area(b) - width * height);
}

}  // namespace floret::inline core
