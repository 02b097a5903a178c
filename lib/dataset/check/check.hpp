#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "dataset/inspect.hpp"
#include "dataset/survey.hpp"

namespace floret::dataset {

/// Of the finest head with P2, and of the three usual ones.
constexpr std::array<int, 4> head_strides{4, 8, 16, 32};

/// The boxes' shorter sides, in pixels of the network's input.
struct BoxSizes {
  cv::Size input;
  int boxes = 0;
  double median = 0;
  std::array<int, head_strides.size()> under_stride{};

  /// A rule of thumb: one box in twenty is thinner than a cell of the finest usual head, and so may hold no cell's
  /// centre, which YOLOv8's assigner needs.
  bool suggests_p2() const { return under_stride[1] > 0 && under_stride[1] * 20 >= boxes; }
};

struct CheckOptions {
  cv::Size input{640, 640};
  fs::path out;  ///< If given, a new folder for contact_sheet.jpg and check.json.
};

struct CheckReport {
  std::vector<std::string> names, splits;
  std::map<std::string, SplitCounts> counts;
  std::map<std::string, std::vector<int>> class_boxes;  ///< By split.
  BoxSizes sizes;
  Problems problems;
  std::vector<Leak> leaks;
};

/// Reads every label and image of every split. Faults in the data set are reported, not thrown.
CheckReport check_dataset(const fs::path& path, const CheckOptions& options = {});

}  // namespace floret::dataset
