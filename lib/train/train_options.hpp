#pragma once

#include "data/augment.hpp"
#include "eval/validation.hpp"
#include "loss/loss_options.hpp"
#include "nn/model_config.hpp"

namespace floret {

/// The defaults are those of YOLOv8 and YOLOv5; `declare` describes each field.
struct OptimiserOptions {
  std::string kind = "sgd";
  double muon_gain = 2, muon_decay = 0.1;
  double lr = 0.01, final_lr_share = 0.01, momentum = 0.937, weight_decay = 0.0005;
  double warmup_epochs = 3;
  int warmup_min_steps = 100;
  double warmup_bias_lr = 0.1, warmup_momentum = 0.8;
  int nominal_batch = 64;
  double clip_norm = 10;
  double average_decay = 0.9999, average_ramp = 2000;

  void declare(SettingTable& table);
};

/// Every setting of a run, at first as the `upstream` recipe has it. `declare` describes each field.
struct TrainOptions {
  std::string data, weights;
  int epochs = 100, batch = 16;
  cv::Size input_size{640, 640};
  int seed = 0, patience = 100, freeze = 0;
  int val_every = 1, keep_every = 0;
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
  TrainOptions placed_as(const TrainOptions& other) const;
};

}  // namespace floret
