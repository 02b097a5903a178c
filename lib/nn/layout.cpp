#include "nn/layout.hpp"

#include <floret/settings.hpp>

#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "nn/families.hpp"

namespace floret::nn {
namespace {

bool is_role_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& role) { return role.is_string(); });
}

/// A layer's channels are rounded up to a multiple of this after scaling, as upstream's are.
constexpr int channel_multiple = 8;

/// A row of the layer list as it is written.
struct LayerRow {
  LayerSpec layer;
  std::optional<bool> p2;
  std::vector<std::string> from;
};

LayerRow read_row(const Json& values, const std::string& origin) {
  static const std::map<std::string, Activation> activations{
      {"none", Activation::none}, {"silu", Activation::silu}, {"relu", Activation::relu}};
  LayerRow row;
  LayerSpec& layer = row.layer;
  std::string activation = "silu";
  SettingTable table;
  table.add("role", layer.role, {}, "");
  table.add("type", layer.type, {"conv", "backbone_block", "neck_block", "sppf", "upsample", "concat", "head"}, "");
  table.add("channels", layer.channels, {1, 8192}, "");
  table.add("repeats", layer.repeats, {1, 64}, "");
  table.add("kernel", layer.kernel, {1, 15}, "");
  table.add("stride", layer.stride, {1, 2}, "");
  table.add("groups", layer.conv.groups, {1, 8192}, "");
  table.add("dilation", layer.conv.dilation, {1, 16}, "");
  table.add("activation", activation, {"silu", "relu", "none"}, "");
  table.add("attention", layer.attention, "");
  table.add("p2", row.p2, "");
  table.add({"from", "", "a list of roles", [&] { return Json(row.from); }, is_role_list,
             [&](const Json& value) { value.get_to(row.from); }});
  table.apply(values, origin);
  layer.conv.activation = activations.at(activation);

  for (const char* key : {"groups", "dilation", "activation"})
    if (values.contains(key) && layer.type != "conv") reject("{}: only a conv takes '{}'", origin, key);
  return row;
}

}  // namespace

Json layer_list(const ModelConfig& config) {
  return config.layers.empty() ? load_config("layouts", family_of(config).layout) : config.layers;
}

std::vector<LayerSpec> resolve_layers(const ModelConfig& config) {
  std::vector<LayerSpec> layers;
  std::map<std::string, int> index_of;
  int row_number = 0;
  for (const Json& values : layer_list(config)) {
    ++row_number;
    const std::string origin = fmt::format("model.layers, row {}", row_number);
    auto [layer, p2, from] = read_row(values, origin);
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
    layer.channels = channel_multiple * static_cast<int>(std::ceil(capped * config.width / channel_multiple));
    layer.repeats = std::max(static_cast<int>(std::nearbyint(layer.repeats * config.depth)), 1);
    layers.push_back(layer);
  }
  const auto head = std::ranges::find(layers, "head", &LayerSpec::type);
  if (layers.end() - head != 1) reject("model.layers must end with its one head");
  return layers;
}

}  // namespace floret::nn
