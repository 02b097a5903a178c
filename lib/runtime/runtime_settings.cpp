#include "runtime/runtime_settings.hpp"

#include <regex>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace floret::runtime {
namespace {

constexpr const char* device_rule = "auto, cpu, cuda or cuda:N";

/// With "cuda:" before a bare number, which is how other YOLO tools name a GPU.
std::string spelled_out(const Json& device) {
  const std::string name = device.is_string() ? device.get<std::string>() : to_text(device);
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) ? "cuda:" + name : name;
}

bool is_device_name(const Json& value) {
  static const std::regex names("auto|cpu|cuda(:[0-9]{1,2})?");
  constexpr std::size_t longest_name = 7;
  const std::string name = spelled_out(value);
  return name.size() <= longest_name && std::regex_match(name, names);
}

}  // namespace

void declare_runtime(SettingTable& table, std::string& device, std::string& precision, std::string& path,
                     std::optional<int>& threads) {
  table.add({"runtime.device", "auto takes the first GPU if there is one", device_rule,
             [&device] { return Json(device); }, is_device_name,
             [&device](const Json& value) { device = spelled_out(value); }});
  table.add("runtime.precision", precision, {"auto", "fp32", "bf16", "fp16"},
            "number format of activations; auto is the fastest that the device has");
  table.add(
      "runtime.path", path, {"auto", "tuned", "plain", "eager"},
      "floret's kernels, LibTorch alone, or that without CUDA graphs; auto is the fastest that the device passes");
  declare_threads(table, threads);
}

void declare_threads(SettingTable& table, std::optional<int>& threads) {
  table.add("runtime.threads", threads, {1, 1024}, "compute threads on the CPU; auto is one a core");
}

std::optional<int> gpu_number(const std::string& device) {
  if (!is_device_name(device)) reject("the device is '{}'; it must be {}", printable(device), device_rule);
  const std::string name = spelled_out(device);
  if (!name.starts_with("cuda")) return std::nullopt;
  return name == "cuda" ? 0 : std::stoi(name.substr(name.find(':') + 1));
}

std::string describe_cpu(std::string_view format, std::string_view path, int threads) {
  return fmt::format("cpu, {}, {} path, {} thread{}", format, path, threads, threads == 1 ? "" : "s");
}

}  // namespace floret::runtime
