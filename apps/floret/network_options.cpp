#include "apps/floret/network_options.hpp"

namespace floret::cli {

Shorthands with_runtime(Shorthands own) {
  own.push_back({{"device", "DEVICE", "auto, cpu, cuda[:N], or a GPU's number"}, "runtime.device"});
  own.push_back({{"precision", "P", "auto, fp32, bf16 or fp16"}, "runtime.precision"});
  return own;
}

std::vector<Option> options_with(std::vector<Option> others, const Shorthands& shorthands) {
  for (const Shorthand& shorthand : shorthands) others.push_back(shorthand.option);
  others.push_back({"set", "KEY=VALUE", "override a setting; may be repeated ('floret settings' lists them)"});
  return others;
}

std::vector<std::string> assignments(const Arguments& arguments, const Shorthands& shorthands) {
  std::vector<std::string> result;
  for (const auto& [option, key] : shorthands)
    if (arguments.has(option.name)) result.push_back(key + '=' + arguments.text(option.name));
  for (const std::string& assignment : arguments.all("set")) result.push_back(assignment);
  return result;
}

void assign_all(const SettingTable& table, const Arguments& arguments, const Shorthands& shorthands) {
  for (const std::string& assignment : assignments(arguments, shorthands)) table.assign(assignment);
}

}  // namespace floret::cli
