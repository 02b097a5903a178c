#pragma once

#include <opencv2/core/types.hpp>

#include <optional>
#include <span>
#include <vector>

#include "core/box.hpp"
#include "core/random.hpp"
#include "core/settings.hpp"
#include "data/render_kernel.hpp"

namespace floret {

/// The defaults are YOLOv8's recipe. `declare` describes each field.
struct AugmentOptions {
  double mosaic = 1;
  std::optional<int> close_mosaic;
  double focus = 0;
  double scale = 0.5, translate = 0.1, degrees = 0, shear = 0;
  double crop = 0, crop_side = 0.6;
  double flip_lr = 0.5, flip_ud = 0, quarter_turn = 0;
  double hue = 0.015, saturation = 0.7, value = 0.4;
  std::optional<bool> hue_multiplies;
  double brightness = 0, brightness_levels = 40;
  double noise = 0, noise_sigma = 12;
  double occlusion = 0, occlusion_side = 0.12;

  void declare(SettingTable& table);
};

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

}  // namespace floret
