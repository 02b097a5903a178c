#include "runtime/detector_settings.hpp"

#include "image/letterbox.hpp"
#include "runtime/runtime_settings.hpp"

namespace floret::runtime {

SettingTable settings_of(DetectorOptions& options) {
  SettingTable table;
  declare_runtime(table, options.device, options.precision, options.path, options.threads);
  table.add("predict.confidence", options.confidence, {0, 1}, "report scores above this; auto is the weights' own");
  table.add("predict.iou", options.iou, {0, 1},
            "overlap that suppresses a box; auto is the weights' own, or 0.7 (v8), 0.45 (v5)");
  table.add("predict.max_detections", options.max_detections, {1}, "most boxes an image; auto is no cap");
  table.add("predict.agnostic", options.agnostic, "classes suppress each other");
  image::declare_input_size(table, "predict.imgsz", options.input_size);
  table.add("predict.tile", options.tile, {32}, "side of the tiles that an image is cut into; auto takes it whole");
  table.add("predict.tile_overlap", options.tile_overlap, {0, 0.9},
            "least share of a side that neighbouring tiles share");
  return table;
}

}  // namespace floret::runtime
