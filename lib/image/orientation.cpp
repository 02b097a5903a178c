#include "image/orientation.hpp"

#include <opencv2/core.hpp>

namespace floret::image {
namespace {

// After swapping the sides where needed, every orientation is a mirroring in none, one or both of the axes.
bool mirrors_x(int orientation) { return orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7; }
bool mirrors_y(int orientation) { return orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8; }

}  // namespace

cv::Mat upright_image(const cv::Mat& stored, int orientation) {
  if (orientation == 1) return stored;
  cv::Mat image = swaps_sides(orientation) ? cv::Mat(stored.t()) : stored.clone();
  if (mirrors_x(orientation)) cv::flip(image, image, 1);
  if (mirrors_y(orientation)) cv::flip(image, image, 0);
  return image;
}

cv::Point2d upright_point(cv::Point2d stored, int orientation) {
  cv::Point2d point = swaps_sides(orientation) ? cv::Point2d{stored.y, stored.x} : stored;
  if (mirrors_x(orientation)) point.x = 1 - point.x;
  if (mirrors_y(orientation)) point.y = 1 - point.y;
  return point;
}

}  // namespace floret::image
