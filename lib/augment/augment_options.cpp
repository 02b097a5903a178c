#include <floret/train_options.hpp>

namespace floret {

void AugmentOptions::declare(SettingTable& table) {
  constexpr Range share{0, 1};
  table.add("augment.mosaic", mosaic, share, "chance of joining four images");
  table.add("augment.close_mosaic", close_mosaic, {}, "final epochs without mosaic; auto is 10 for v8 and 0 for v5");
  table.add("augment.focus", focus, share, "chance that an image of a mosaic slides until one of its labels shows");
  table.add("augment.scale", scale, {0, 0.9}, "largest change of size");
  table.add("augment.translate", translate, {0, 0.5}, "largest shift, as a share of the image");
  table.add("augment.degrees", degrees, {0, 180}, "largest rotation");
  table.add("augment.shear", shear, {0, 30}, "largest shear in degrees");
  table.add("augment.crop", crop, share, "chance of enlarging a random window to the whole image");
  table.add("augment.crop_side", crop_side, {0.1, 1}, "smallest side of that window, as a share of the image");
  table.add("augment.flip_lr", flip_lr, share, "chance of a left-right mirror");
  table.add("augment.flip_ud", flip_ud, share, "chance of an up-down mirror");
  table.add("augment.quarter_turn", quarter_turn, share, "chance of a turn by 90°, 180° or 270°");
  table.add("augment.hue", hue, share, "largest change of hue, as a share of the circle");
  table.add("augment.saturation", saturation, share, "largest relative change of saturation");
  table.add("augment.value", value, share, "largest relative change of value");
  table.add("augment.hue_multiplies", hue_multiplies, "scale the hue instead of shifting it; auto is true for v5");
  table.add("augment.brightness", brightness, share, "chance of adding a constant to all levels");
  table.add("augment.brightness_levels", brightness_levels, {0, 255}, "largest such constant");
  table.add("augment.noise", noise, share, "chance of Gaussian noise");
  table.add("augment.noise_sigma", noise_sigma, {0, 255}, "its largest standard deviation, in levels");
  table.add("augment.occlusion", occlusion, share, "chance of one to four patches of random colour");
  table.add("augment.occlusion_side", occlusion_side, share, "largest side of a patch, as a share of the image");
}

}  // namespace floret
