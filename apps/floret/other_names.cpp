#include "apps/floret/other_names.hpp"

#include <algorithm>
#include <map>

namespace floret::cli {

std::optional<std::string> own_spelling(std::string_view ultralytics_name) {
  static const std::map<std::string, std::string> spellings{
      {"agnostic_nms", "--set predict.agnostic=true"},
      {"amp", "--precision P"},
      {"box", "--set loss.box_gain=X"},
      {"cache", "--set data.cache_gb=X"},
      {"close_mosaic", "--set augment.close_mosaic=N"},
      {"cls", "--set loss.class_gain=X"},
      {"degrees", "--set augment.degrees=X"},
      {"dfl", "--set loss.dfl_gain=X"},
      {"fliplr", "--set augment.flip_lr=X"},
      {"flipud", "--set augment.flip_ud=X"},
      {"freeze", "--set train.freeze=N"},
      {"half", "--precision fp16"},
      {"hsv_h", "--set augment.hue=X"},
      {"hsv_s", "--set augment.saturation=X"},
      {"hsv_v", "--set augment.value=X"},
      {"lr0", "--set optimiser.lr=X"},
      {"lrf", "--set optimiser.final_lr_share=X"},
      {"max_det", "--set predict.max_detections=N, or val.max_detections=N"},
      {"momentum", "--set optimiser.momentum=X"},
      {"mosaic", "--set augment.mosaic=X"},
      {"name", "--out DIR"},
      {"nbs", "--set optimiser.nominal_batch=N"},
      {"optimizer", "--set optimiser.kind=sgd, or muon"},
      {"patience", "--set train.patience=N"},
      {"pretrained", "--weights W"},
      {"project", "--out DIR"},
      {"save_conf", "--save scores"},
      {"save_period", "--set train.keep_every=N"},
      {"save_txt", "--save labels"},
      {"scale", "--set augment.scale=X"},
      {"shear", "--set augment.shear=X"},
      {"translate", "--set augment.translate=X"},
      {"warmup_bias_lr", "--set optimiser.warmup_bias_lr=X"},
      {"warmup_epochs", "--set optimiser.warmup_epochs=X"},
      {"warmup_momentum", "--set optimiser.warmup_momentum=X"},
      {"weight_decay", "--set optimiser.weight_decay=X"},
      {"workers", "--set train.workers=N"}};
  std::string name(ultralytics_name);
  std::ranges::replace(name, '-', '_');
  const auto found = spellings.find(name);
  return found == spellings.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace floret::cli
