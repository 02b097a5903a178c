#pragma once

#include "dataset/dataset.hpp"
#include "dataset/leaks/groups.hpp"
#include "dataset/leaks/local_features.hpp"
#include "dataset/problems.hpp"

namespace floret::dataset {

/// An image with a copy or a second shot in an earlier split, in the order train, val, test.
struct Leak {
  std::string split, original_split;
  fs::path image, original;
};

Problems leak_warnings(const std::vector<Leak>& leaks);

/// What decoding a data set's images shows.
struct Inspection {
  Problems problems;  ///< The unreadable images.
  /// The images of all splits, in the order train, val, test. `sizes` uses the same numbering.
  std::vector<const Sample*> samples;
  std::vector<cv::Size> sizes;  ///< Empty for an unreadable image.
  std::vector<Leak> leaks;
};

/// The data set's splits in the order train, val, test.
std::vector<std::string> split_order(const Dataset& dataset);

/// Decodes every image once, on all cores, and passes the readable ones to `sink`, if there is one. The result points
/// into `dataset`.
Inspection inspect_images(const Dataset& dataset, const ImageSink& sink = {});

/// What tells whether images belong together.
struct Likenesses {
  Groups copies;  ///< Of one photo, by their pixels or their names.
  std::vector<LocalFeatures> features;
};

/// Decodes every image once. Throws one InputError that names every unreadable image.
Likenesses read_likenesses(const std::vector<fs::path>& images);

}  // namespace floret::dataset
