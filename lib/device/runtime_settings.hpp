#pragma once

#include <floret/settings.hpp>

#include <optional>
#include <string>

namespace floret::device {

/// For a struct that has the fields of RuntimeOptions itself.
void declare_runtime(SettingTable& table, std::string& device, std::string& precision, std::string& path,
                     std::optional<int>& threads);
void declare_threads(SettingTable& table, std::optional<int>& threads);

}  // namespace floret::device
