#pragma once

// A family is a line of detectors that share a layer list, a head and a loss. Everything in which families differ is a
// field here, so code elsewhere reads a field and never asks which family it has.

#include <floret/model.hpp>
#include <floret/scores.hpp>

#include <memory>
#include <string>
#include <vector>

namespace floret::nn {

class Head;
struct HeadInput;

/// The score by which training picks its best epoch.
struct Fitness {
  double ap50_weight = 0;
  double ap50_95_weight = 0;

  double operator()(const Score& score) const { return ap50_weight * score.ap50 + ap50_95_weight * score.ap50_95; }
};

/// What each setting's "auto" stands for. They are upstream's values.
struct FamilyDefaults {
  double predict_iou = 0;       ///< predict.iou, unless the weights have their own
  double val_iou = 0;           ///< val.iou, likewise
  int close_mosaic = 0;         ///< augment.close_mosaic
  bool hue_multiplies = false;  ///< augment.hue_multiplies
};

/// Details of upstream's procedures, which floret follows so that it can reproduce their figures.
struct UpstreamProcedure {
  bool drops_gradient_between_epochs = false;  ///< That of an epoch's last batches, if they did not complete a step
  bool val_shrinks_by_area = false;            ///< Under val.ap=ultralytics; otherwise images shrink bilinearly
  bool val_clips_boxes = false;                ///< Under val.ap=ultralytics
};

/// How the family appears in a .pt file.
struct CheckpointMarks {
  std::string block_class;
  std::string head_attribute;  ///< One that only this family's head has
};

struct Family {
  std::string name;    ///< The value of model.family
  std::string title;   ///< For messages
  std::string layout;  ///< Its layer list, in configs/layouts
  std::string block;   ///< Of the neck, and by default of the backbone; a name in nn/registry.cpp
  std::shared_ptr<Head> (*make_head)(const ModelConfig&, const std::vector<HeadInput>&);
  std::string loss;  ///< A name in loss/detection_loss.cpp
  Fitness fitness;
  FamilyDefaults defaults;
  UpstreamProcedure upstream;
  CheckpointMarks checkpoint;
};

const std::vector<Family>& families();

/// Throws InputError if the model names no family.
const Family& family_of(const ModelConfig& model);

}  // namespace floret::nn
