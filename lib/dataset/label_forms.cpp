#include "dataset/label_forms.hpp"

#include <opencv2/core/types.hpp>

#include <algorithm>
#include <cmath>

namespace floret::dataset {
namespace {

constexpr std::size_t box_row_values = 5;  // class cx cy w h

StatedBox leading_box(const RowValues& row) {
  const double half_width = row[3] / 2;
  const double half_height = row[4] / 2;
  return {row[1] - half_width, row[2] - half_height, row[1] + half_width, row[2] + half_height};
}

StatedBox bounds_from(const RowValues& row, std::size_t first) {
  StatedBox bounds{row[first], row[first + 1], row[first], row[first + 1]};
  for (std::size_t i = first; i + 1 < row.size(); i += 2) bounds = grown_to_hold(bounds, row[i], row[i + 1]);
  return bounds;
}

bool holds_point(const StatedBox& box, double x, double y) {
  return x >= box.x1 && x <= box.x2 && y >= box.y1 && y <= box.y2;
}

/// Whether the polygon after the first five values has the bounds that those give. A true polygon would need its first
/// point in the middle of the others, and its second on a spike that ends just at their width and height.
bool is_box_then_polygon(const RowValues& row) {
  constexpr double slack = 0.1;  // of a side: a box rounded to whole pixels is that far off a 10-pixel target
  constexpr std::size_t triangle_values = 6;
  if (row.size() < box_row_values + triangle_values) return false;
  const StatedBox box = leading_box(row);
  const StatedBox bounds = bounds_from(row, box_row_values);
  if (holds_point(bounds, row[3], row[4])) return false;  // no spike, so both readings give these bounds
  return std::max(std::abs(box.x1 - bounds.x1), std::abs(box.x2 - bounds.x2)) <= slack * row[3] &&
         std::max(std::abs(box.y1 - bounds.y1), std::abs(box.y2 - bounds.y2)) <= slack * row[4];
}

/// Whether every third value after a box is a keypoint's visibility: 0, 1 or 2. A polygon cannot hold a 2.
bool has_visibility_flags(const RowValues& row) {
  if ((row.size() - box_row_values) % 3 != 0) return false;
  bool is_any_visible = false;
  for (std::size_t i = box_row_values + 2; i < row.size(); i += 3) {
    if (row[i] != 0 && row[i] != 1 && row[i] != 2) return false;
    is_any_visible = is_any_visible || row[i] == 2;
  }
  return is_any_visible;
}

/// The labelled keypoints after a box, which take `stride` values each. Empty unless they all lie in the box.
std::vector<cv::Point2d> points_in_box(const RowValues& row, std::size_t stride) {
  if ((row.size() - box_row_values) % stride != 0) return {};
  std::vector<cv::Point2d> points;
  for (std::size_t i = box_row_values; i < row.size(); i += stride) {
    if (row[i] == 0 && row[i + 1] == 0) continue;  // a keypoint that is not labelled
    if (!holds_point(leading_box(row), row[i], row[i + 1])) return {};
    points.emplace_back(row[i], row[i + 1]);
  }
  return points;
}

/// Read as a polygon, a small box with keypoints is a needle: its width and height make a point far from all others.
bool is_needle(const RowValues& row, const std::vector<cv::Point2d>& points) {
  constexpr double least_elongation = 5;  // the corners of a true outline are spaced far more evenly
  const cv::Point2d first{row[1], row[2]};
  const double length = cv::norm(cv::Point2d{row[3], row[4]} - first);
  return std::ranges::all_of(points,
                             [&](cv::Point2d point) { return least_elongation * cv::norm(point - first) < length; });
}

/// Whether all rows have as many keypoints, inside their boxes, and one at least would be absurd as a polygon.
bool have_points_in_boxes(const std::vector<RowValues>& rows, std::size_t stride) {
  bool has_needle = false;
  for (const RowValues& row : rows) {
    const std::vector<cv::Point2d> points = points_in_box(row, stride);
    if (row.size() != rows[0].size() || points.empty() || is_box_then_polygon(row)) return false;
    has_needle = has_needle || is_needle(row, points);
  }
  return has_needle;
}

}  // namespace

StatedBox box_of_row(const RowValues& row) {
  const bool starts_with_box = row.size() <= box_row_values + 1 || is_box_then_polygon(row);
  StatedBox box = starts_with_box ? leading_box(row) : bounds_from(row, 1);
  box.class_id = static_cast<int>(row[0]);
  return box;
}

bool are_keypoint_rows(const std::vector<RowValues>& rows) {
  // One triangle or thin quadrilateral can have the shape by chance. Three points that all agree hardly can.
  constexpr std::size_t least_agreeing_values = 6;
  if (std::ranges::any_of(rows, has_visibility_flags)) return true;
  if (rows.empty() || rows.size() * (rows[0].size() - box_row_values) < least_agreeing_values) return false;
  return have_points_in_boxes(rows, 2) || have_points_in_boxes(rows, 3);
}

}  // namespace floret::dataset
