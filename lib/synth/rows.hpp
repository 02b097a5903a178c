#pragma once

#include <floret/detection.hpp>
#include <floret/rig.hpp>

#include <vector>

#include "robot/truth.hpp"
#include "synth/view.hpp"

namespace floret::synth {

struct StopPhoto {
  cv::Mat left, right;  ///< Raw: distorted, noisy and unequally exposed.
  /// The whole flowers in the raw left image, labelled as in the data set, with the rig's box_sigma_px on each edge.
  std::vector<Detection> boxes;
  std::vector<int> flowers;  ///< For each box, its index in RowPhotos::flowers.
};

struct RowPhotos {
  std::vector<StopPhoto> stops;
  std::vector<robot::TrueFlower> flowers;
};

/// Photographs rows of synthetic safflower, in the rig's range, from each of its stops.
class RowCamera {
 public:
  explicit RowCamera(const Rig& rig);

  /// The result depends only on the rig and the arguments. The row becomes the flowers' `cycle`.
  RowPhotos photograph(int seed, int row) const;

 private:
  Rig rig_;
  Lens left_, right_;
};

/// Writes frames/ (side by side, one a stop), boxes.json and truth.json into a new or empty folder, for `floret scan`.
/// Returns the number of flowers.
int write_synthetic_rows(const fs::path& folder, const Rig& rig, int rows, int seed);

}  // namespace floret::synth
