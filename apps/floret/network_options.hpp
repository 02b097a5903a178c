#pragma once

// Options that the commands which run a network share. Each is a short spelling of a setting.

#include <floret/settings.hpp>

#include "apps/floret/command.hpp"

namespace floret::cli {

struct Shorthand {
  Option option;
  std::string key;
};
using Shorthands = std::vector<Shorthand>;

/// `own`, then --device and --precision.
Shorthands with_runtime(Shorthands own);

/// `others`, the shorthands' options, and --set.
std::vector<Option> options_with(std::vector<Option> others, const Shorthands& shorthands);

/// What was given of the shorthands, then of --set, each as "key=value".
std::vector<std::string> assignments(const Arguments& arguments, const Shorthands& shorthands);

void assign_all(const SettingTable& table, const Arguments& arguments, const Shorthands& shorthands);

inline const Option data_option{"data", "D", "a data.yaml, or a data set's folder"};
inline const Option model_option{"model", "M",
                                 "yolov8{n,s,m,l,x}, yolov5{n,s,m,l,x}, wed-yolo, c-yolov5m or a JSON file"};
inline const Option weights_option{"weights", "W", "a floret .safetensors file, or an Ultralytics or YOLOv5 .pt file"};
inline const Option imgsz_option{"imgsz", "N|WxH", "size of the network's input, in multiples of 32"};

}  // namespace floret::cli
