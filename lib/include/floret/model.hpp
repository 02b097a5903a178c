#pragma once

#include <floret/settings.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace floret {

/// Widths and heights in pixels: three for each level of an anchor-based head, fine to coarse.
using Anchors = std::vector<std::array<float, 2>>;
inline constexpr int anchors_per_level = 3;

/// What a model's JSON file holds. Each field is the setting "model.NAME" of docs/settings.md.
struct ModelConfig {
  std::string family = "v8";
  double depth = 0.33;
  double width = 0.25;
  std::optional<int> max_channels;
  std::optional<int> classes;
  bool p2 = false;
  std::string backbone_block = "auto";
  std::string upsample = "nearest";
  std::string attention = "none";
  int ema_groups = 8;
  int bins = 16;
  std::optional<bool> sppf_silu;
  Anchors anchors;
  Json layers = Json::array();

  void declare(SettingTable& table);
  /// Without a data set, a model has COCO's 80 classes.
  int class_count() const { return classes.value_or(80); }
  /// The settings, which rebuild the same network.
  Json to_json() const;
  static ModelConfig from_json(const Json& settings, std::string_view origin);
};

}  // namespace floret
