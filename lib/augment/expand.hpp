#pragma once

#include <string>

#include "augment/augment.hpp"
#include "dataset/dataset_writer.hpp"

namespace floret::augment {

struct ExpandOptions {
  double factor = 2;  ///< Training images afterwards, for each before.
  int seed = 0;
  /// Unlike in training, only what is asked for happens.
  AugmentOptions augment{.mosaic = 0, .scale = 0, .translate = 0, .flip_lr = 0, .hue = 0, .saturation = 0, .value = 0};

  void declare(SettingTable& table);
};

/// Copies a data set, adding altered copies of its training images at their own size. Val and test stay as they are.
dataset::WrittenDataset expand_dataset(const fs::path& path, const fs::path& out, ExpandOptions options);

}  // namespace floret::augment
