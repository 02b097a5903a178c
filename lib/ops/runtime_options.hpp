#pragma once

#include <optional>
#include <string>

#include "core/settings.hpp"

namespace floret {

/// Where and how a network runs. `declare` describes each field.
struct RuntimeOptions {
  std::string device = "auto";
  std::string precision = "auto";
  std::string path = "auto";
  std::optional<int> threads;

  void declare(SettingTable& table);
};

/// For a struct that has those fields itself.
void declare_runtime(SettingTable& table, std::string& device, std::string& precision, std::string& path,
                     std::optional<int>& threads);
void declare_threads(SettingTable& table, std::optional<int>& threads);

}  // namespace floret
