#pragma once

#include <opencv2/core/mat.hpp>

#include <map>
#include <string>
#include <vector>

#include "core/box.hpp"
#include "core/files.hpp"

namespace floret::synth {

struct SynthOptions {
  int images = 600;
  cv::Size size{160, 160};
  int seed = 0;
};

struct FieldPhoto {
  cv::Mat image;
  /// In pixels. A box bounds the whole flower, up to the image's edge; one over 90% hidden or cropped has none.
  std::vector<Label> labels;
};

/// Photographs a new patch of field from above. The picture depends only on its arguments.
FieldPhoto photograph_field(cv::Size size, int seed, int index);

struct SynthCounts {
  int images = 0, boxes = 0;
};

/// Writes a YOLO data set into a new or empty folder, split 8 : 1 : 1. Returns the counts by split.
std::map<std::string, SynthCounts> write_synthetic_dataset(const fs::path& folder, const SynthOptions& options);

}  // namespace floret::synth
