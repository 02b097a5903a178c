#pragma once

// docs/settings.md describes each field, under the key that the struct's comment gives.

#include <floret/model.hpp>
#include <floret/validate.hpp>

#include <optional>
#include <string>

namespace floret {

/// "loss.NAME". A gain that is left empty takes the value that the family's loss has upstream.
struct LossOptions {
  std::string box = "ciou";
  std::optional<double> box_gain;
  std::optional<double> class_gain;
  std::optional<double> object_gain;
  double dfl_gain = 1.5;
  bool widen_small = true;
  double wiou_alpha = 1.9;
  double wiou_delta = 3;
  std::optional<double> wiou_momentum;

  void declare(SettingTable& table);
};

/// "optimiser.NAME"
struct OptimiserOptions {
  std::string kind = "sgd";
  double muon_gain = 2;
  double muon_decay = 0.1;
  double lr = 0.01;
  double final_lr_share = 0.01;
  double momentum = 0.937;
  double weight_decay = 0.0005;
  double warmup_epochs = 3;
  int warmup_min_steps = 100;
  double warmup_bias_lr = 0.1;
  double warmup_momentum = 0.8;
  int nominal_batch = 64;
  double clip_norm = 10;
  double average_decay = 0.9999;
  double average_ramp = 2000;

  void declare(SettingTable& table);
};

/// "augment.NAME"
struct AugmentOptions {
  double mosaic = 1;
  std::optional<int> close_mosaic;
  double focus = 0;
  double scale = 0.5;
  double translate = 0.1;
  double degrees = 0;
  double shear = 0;
  double crop = 0;
  double crop_side = 0.6;
  double flip_lr = 0.5;
  double flip_ud = 0;
  double quarter_turn = 0;
  double hue = 0.015;
  double saturation = 0.7;
  double value = 0.4;
  std::optional<bool> hue_multiplies;
  double brightness = 0;
  double brightness_levels = 40;
  double noise = 0;
  double noise_sigma = 12;
  double occlusion = 0;
  double occlusion_side = 0.12;

  void declare(SettingTable& table);
};

/// "train.NAME", and every other setting of a run. As constructed, they are YOLOv8n's with the `upstream` recipe;
/// options_for gives those of a named model and recipe.
struct TrainOptions {
  std::string data;
  std::string weights;
  int epochs = 100;
  int batch = 16;
  cv::Size input_size{640, 640};  ///< "train.imgsz"
  int seed = 0;
  int patience = 100;
  int freeze = 0;
  int val_every = 1;
  int keep_every = 0;
  std::optional<int> workers;

  ModelConfig model;
  LossOptions loss;
  OptimiserOptions optimiser;
  AugmentOptions augment;
  ValidationOptions val;
  RuntimeOptions runtime;

  /// A table of all settings, bound to this object.
  SettingTable settings();

  /// The same run with `other`'s device, precision, threads, cache and path to the data.
  TrainOptions with_hardware_of(const TrainOptions& other) const;
};

}  // namespace floret
