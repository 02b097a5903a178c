#pragma once

#include "data/dataset.hpp"
#include "data/problems.hpp"

namespace floret {

/// What decoding a data set's images shows.
struct Inspection {
  Problems problems;  ///< The unreadable images.
};

/// Decodes every image once, on all cores, and passes the readable ones to `sink`.
Inspection inspect_images(const Dataset& dataset, const ImageSink& sink);

}  // namespace floret
