#include <floret/settings.hpp>

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/limits.hpp"

namespace floret {
namespace {

struct ShippedConfig {
  std::string_view kind, name, text;
};

const std::initializer_list<ShippedConfig> shipped_configs = {
#include "shipped_configs.inc"
};

}  // namespace

std::vector<std::string> shipped_names(std::string_view kind) {
  std::vector<std::string> names;
  for (const auto& config : shipped_configs)
    if (config.kind == kind) names.emplace_back(config.name);
  return names;
}

Json load_config(std::string_view kind, const std::string& name_or_file) {
  for (const auto& config : shipped_configs)
    if (config.kind == kind && config.name == name_or_file) return parse_json(config.text, config.name);
  if (!fs::is_regular_file(name_or_file))
    reject("'{}' is neither a file nor one of the shipped {}: {}", name_or_file, kind,
           fmt::join(shipped_names(kind), ", "));
  return read_json(name_or_file, limits::config_bytes);
}

}  // namespace floret
