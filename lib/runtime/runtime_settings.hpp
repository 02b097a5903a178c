#pragma once

#include <floret/settings.hpp>

#include <optional>
#include <string>

namespace floret::runtime {

/// For a struct that has the fields of RuntimeOptions itself.
void declare_runtime(SettingTable& table, std::string& device, std::string& precision, std::string& path,
                     std::optional<int>& threads);
void declare_threads(SettingTable& table, std::optional<int>& threads);

/// The number of the GPU that a device's name asks for; none for "auto" and "cpu". Throws InputError for a bad name.
std::optional<int> gpu_number(const std::string& device);

/// Such as "cpu, fp32, tuned path, 2 threads".
std::string describe_cpu(std::string_view format, std::string_view path, int threads);

}  // namespace floret::runtime
