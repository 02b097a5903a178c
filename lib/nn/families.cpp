#include "nn/families.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "nn/v5_head.hpp"
#include "nn/v8_head.hpp"

namespace floret::nn {
namespace {

template <class Kind>
std::shared_ptr<Head> make(const ModelConfig& config, const std::vector<HeadInput>& inputs) {
  return std::make_shared<Kind>(config, inputs);
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> table{
      {
          .name = "v8",
          .title = "YOLOv8",
          .layout = "v8",
          .block = "c2f",
          .make_head = make<V8Head>,
          .loss = "task-aligned",
          .fitness = {.ap50_95_weight = 1},
          .defaults = {.predict_iou = 0.7, .val_iou = 0.7, .close_mosaic = 10},
          .checkpoint = {.block_class = "C2f", .head_attribute = "reg_max"},
      },
      {
          .name = "v5",
          .title = "YOLOv5",
          .layout = "v5",
          .block = "c3",
          .make_head = make<V5Head>,
          .loss = "anchor-matched",
          .fitness = {.ap50_weight = 0.1, .ap50_95_weight = 0.9},
          .defaults = {.predict_iou = 0.45, .val_iou = 0.6, .hue_multiplies = true},
          .upstream = {.drops_gradient_between_epochs = true, .val_shrinks_by_area = true, .val_clips_boxes = true},
          .checkpoint = {.block_class = "C3", .head_attribute = "na"},
      },
  };
  return table;
}

const Family& family_of(const ModelConfig& model) {
  const auto found = std::ranges::find(families(), model.family, &Family::name);
  if (found == families().end()) reject("model.family is '{}', which is no family", printable(model.family));
  return *found;
}

}  // namespace floret::nn
