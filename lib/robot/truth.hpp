#pragma once

#include <opencv2/core/matx.hpp>

#include <vector>

#include "core/json.hpp"

namespace floret::robot {

/// A flower as it appears from one stop.
struct TrueView {
  cv::Vec3d arm_mm;    ///< Where the ray through its centre meets its surface.
  double visible = 1;  ///< The share of it that both eyes see.
};

struct TrueFlower {
  int cycle = 0, class_id = -1;
  cv::Vec3d arm_mm;
  std::vector<TrueView> views;  ///< One for each stop; none for a flower measured in a field.

  cv::Vec3d point_mm(int stop) const { return views.empty() ? arm_mm : views.at(stop).arm_mm; }
};

struct Truth {
  bool synthetic = false;
  std::vector<TrueFlower> flowers;
};

Truth parse_truth(const Json& file, const std::string& origin, std::size_t stops);
Json to_json(const Truth& truth);

/// The point under `key` of an entry in a user's file. Errors start with `where`.
cv::Vec3d json_point(const Json& entry, const char* key, const std::string& where);

}  // namespace floret::robot
