#pragma once

#include <floret/train_options.hpp>

#include <opencv2/core/types.hpp>

#include <optional>
#include <span>
#include <vector>

#include "augment/render_kernel.hpp"
#include "core/box.hpp"
#include "core/random.hpp"

namespace floret::augment {

/// An image that augmentation may draw on, at the size at which it is stored. Its labels are in fractions.
struct AugmentSource {
  cv::Size size;
  std::span<const Label> labels;
};

struct AugmentedSample {
  RenderPlan plan;            ///< The caller points `plan.tiles[i].pixels` at image `sources[i]` before rendering.
  std::vector<int> sources;   ///< Four with mosaic, else one
  std::vector<Label> labels;  ///< In pixels of the result
};

/// Draws one training image of `size` round image `index`. A box is dropped if it ends over 90% cropped or hidden, or
/// no more than 2 px thick.
AugmentedSample draw_sample(const AugmentOptions& options, std::span<const AugmentSource> images, int index,
                            cv::Size size, Random& random);

}  // namespace floret::augment
