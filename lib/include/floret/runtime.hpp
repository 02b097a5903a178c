#pragma once

#include <floret/settings.hpp>

#include <filesystem>
#include <optional>
#include <string>

namespace floret {

/// Where and how a network runs. Each field is the setting "runtime.NAME" of docs/settings.md.
struct RuntimeOptions {
  std::string device = "auto";
  std::string precision = "auto";
  std::string path = "auto";
  std::optional<int> threads;

  void declare(SettingTable& table);
};

/// Names the program that runs `check-device` before the first training on a GPU. It must be of this build. By default
/// it is "floret" on the PATH; run_cli names the running program.
void set_device_checker(const std::filesystem::path& program);

}  // namespace floret
