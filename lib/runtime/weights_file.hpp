#pragma once

// What reading a weights file takes, with LibTorch or without.

#include "core/json.hpp"
#include "image/letterbox.hpp"
#include "plan/model.hpp"

namespace floret::runtime {

/// Version 2 added the plan, and int8 tensors.
inline constexpr int weights_version = 2;

/// The file's bytes. Throws InputError, naming the file, unless it starts like a safetensors file or a checkpoint.
std::string read_weights_file(const fs::path& file);

/// Whether those are the bytes of a .pt file.
bool is_checkpoint(std::string_view bytes);

Setting class_names_setting(std::vector<std::string>& names);
Setting int8_ranges_setting(plan::ActivationRanges& ranges);

/// Binds all of a weights file's description but the model's settings.
template <class Weights>
void declare_description(SettingTable& table, Weights& weights) {
  image::declare_input_size(table, "imgsz", weights.input_size);
  table.add("confidence", weights.confidence, {0, 1}, "");
  table.add("iou", weights.iou, {0, 1}, "");
  table.add(class_names_setting(weights.names));
  table.add(int8_ranges_setting(weights.int8_ranges));
}

}  // namespace floret::runtime
