#include "nn/layout.hpp"

#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/shipped.hpp"
#include "core/text.hpp"

namespace floret::nn {
namespace {

bool is_role_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& role) { return role.is_string(); });
}

}  // namespace

Json layer_list(const ModelConfig& config) {
  return config.layers.empty() ? load_config("layouts", config.family) : config.layers;
}

std::vector<LayerSpec> resolve_layers(const ModelConfig& config) {
  std::vector<LayerSpec> layers;
  std::map<std::string, int> index_of;
  int row_number = 0;
  for (const Json& row : layer_list(config)) {
    LayerSpec layer;
    std::optional<bool> p2;
    std::vector<std::string> from;
    SettingTable table;
    table.add("role", layer.role, {}, "");
    table.add("type", layer.type, {"conv", "backbone_block", "neck_block", "sppf", "upsample", "concat", "head"}, "");
    table.add("channels", layer.channels, {1, 8192}, "");
    table.add("repeats", layer.repeats, {1, 64}, "");
    table.add("kernel", layer.kernel, {1, 15}, "");
    table.add("stride", layer.stride, {1, 2}, "");
    table.add("attention", layer.attention, "");
    table.add("p2", p2, "");
    table.add({"from", "", "a list of roles", [&] { return Json(from); }, is_role_list,
               [&](const Json& value) { value.get_to(from); }});
    const std::string origin = fmt::format("model.layers, row {}", ++row_number);
    table.apply(row, origin);
    if (p2 && *p2 != config.p2) continue;

    const bool joins = layer.type == "concat" || layer.type == "head";
    if (layer.role.empty() || layer.type.empty()) reject("{}: a layer needs a role and a type", origin);
    if (!joins && layer.type != "upsample" && layer.channels == 0)
      reject("{}: a {} needs channels", origin, layer.type);
    if (joins == from.empty()) reject("{}: a concat or a head needs 'from', and other layers take none", origin);
    const int index = static_cast<int>(layers.size());
    if (layer.type != "head") layer.inputs = {index - 1};
    for (const std::string& role : from) {
      if (!index_of.contains(role)) reject("{}: no earlier layer has the role '{}'", origin, printable(role));
      layer.inputs.push_back(index_of.at(role));
    }
    if (!index_of.emplace(layer.role, index).second)
      reject("{}: the role '{}' is taken", origin, printable(layer.role));

    const int capped = std::min(layer.channels, config.max_channels.value_or(layer.channels));
    layer.channels = 8 * static_cast<int>(std::ceil(capped * config.width / 8));
    layer.repeats = std::max(static_cast<int>(std::nearbyint(layer.repeats * config.depth)), 1);
    layers.push_back(layer);
  }
  const auto head = std::ranges::find(layers, "head", &LayerSpec::type);
  if (layers.end() - head != 1) reject("model.layers must end with its one head");
  return layers;
}

}  // namespace floret::nn
