#include <floret/model.hpp>

#include "nn/families.hpp"
#include "nn/registry.hpp"

namespace floret {
namespace {

bool is_anchor_list(const Json& value) {
  const auto is_side = [](const Json& side) { return side.is_number() && side > 0; };
  const auto is_anchor = [&](const Json& pair) {
    return pair.is_array() && pair.size() == 2 && is_side(pair[0]) && is_side(pair[1]);
  };
  return value.is_array() && value.size() % anchors_per_level == 0 &&
         std::all_of(value.begin(), value.end(), is_anchor);
}

}  // namespace

void ModelConfig::declare(SettingTable& table) {
  std::vector<std::string> family_names;
  for (const nn::Family& entry : nn::families()) family_names.push_back(entry.name);
  table.add("model.family", family, family_names, "YOLOv8, or anchor-based YOLOv5");
  table.add("model.depth", depth, {0.01, 4}, "multiplies the repeats of each block");
  table.add("model.width", width, {0.001, 4}, "multiplies the channels of each layer");
  table.add("model.max_channels", max_channels, {8}, "caps channels before that; auto is no cap");
  table.add("model.classes", classes, {1, 10000}, "auto is the data set's number, or 80 without one");
  table.add("model.p2", p2, "add a head at stride 4, for small targets");
  table.add("model.backbone_block", backbone_block, nn::names_in(nn::blocks(), "auto"),
            "auto is c2f for v8 and c3 for v5");
  table.add("model.upsample", upsample, nn::names_in(nn::upsamplers()), "how the neck doubles a map");
  table.add("model.attention", attention, nn::names_in(nn::attentions(), "none"),
            "applied after the backbone and after the neck");
  table.add("model.ema_groups", ema_groups, {1}, "channel groups of EMA attention");
  table.add("model.bins", bins, {2, 256}, "bins for each side of a box in the v8 head");
  table.add("model.sppf_silu", sppf_silu, "SiLU after SPPF's first convolution; auto follows the weights, else true");
  table.add({"model.anchors", "v5 anchors in pixels; when empty, training checks and fits them",
             "a list of [width, height], three for each level", [this] { return Json(anchors); }, is_anchor_list,
             [this](const Json& value) { value.get_to(anchors); }});
  table.add({"model.layers", "the layer graph; when empty, the family's", "a list of layers", [this] { return layers; },
             [](const Json& value) { return value.is_array(); }, [this](const Json& value) { layers = value; }});
}

Json ModelConfig::to_json() const {
  ModelConfig copy = *this;
  SettingTable table;
  copy.declare(table);
  return table.values();
}

ModelConfig ModelConfig::from_json(const Json& settings, std::string_view origin) {
  ModelConfig config;
  SettingTable table;
  config.declare(table);
  table.apply(settings, origin);
  return config;
}

}  // namespace floret
