#include "device/device_report.hpp"

#include <ATen/Version.h>
#include <torch/version.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/cuda.hpp"
#include "device/runtime.hpp"

namespace floret::device {
namespace {

/// In the order of NeededBy.
constexpr std::array<const char*, 3> path_names{"eager", "plain", "tuned"};

Json number_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

}  // namespace

const DeviceCheck* DeviceReport::first_failure() const {
  const DeviceCheck* first = nullptr;
  for (const DeviceCheck& check : checks)
    if (!check.failure.empty() && (!first || check.needed_by < first->needed_by)) first = &check;
  return first;
}

std::string DeviceReport::fastest_path() const {
  const DeviceCheck* failed = first_failure();
  if (!failed) return "tuned";
  return failed->needed_by == NeededBy::tuned ? "plain" : "eager";
}

bool DeviceReport::is_conclusive() const {
  const DeviceCheck* failed = first_failure();
  if (!failed) return true;
  const auto mentions = [&](const char* words) { return failed->failure.find(words) != std::string::npos; };
  return failed->needed_by != NeededBy::eager && !mentions("out of memory") && !mentions("ALLOC");
}

std::string DeviceReport::to_table() const {
  const auto number = [](std::optional<double> value) { return value ? fmt::format("{:.3g}", *value) : "-"; };
  TextRows rows{{"check", "result", "error", "limit", "ms", "plain ms"}};
  std::string failures;
  for (const DeviceCheck& check : checks) {
    rows.push_back({check.name, check.failure.empty() ? "ok" : "FAILED", number(check.error), number(check.limit),
                    number(check.ms), number(check.plain_ms)});
    if (!check.failure.empty()) failures += fmt::format("{}: {}\n", check.name, printable(check.failure));
  }
  return fmt::format("{}\n\n{}\n{}Fastest path that passed: {}\n", subject, format_table(rows, 2), failures,
                     fastest_path());
}

Json DeviceReport::to_json() const {
  Json json{{"subject", subject}, {"path", fastest_path()}, {"checks", Json::array()}};
  for (const DeviceCheck& check : checks) {
    json["checks"].push_back({{"name", check.name},
                              {"needed_by", path_names.at(static_cast<int>(check.needed_by))},
                              {"error", number_or_null(check.error)},
                              {"limit", number_or_null(check.limit)},
                              {"ms", number_or_null(check.ms)},
                              {"plain_ms", number_or_null(check.plain_ms)},
                              {"failure", check.failure}});
  }
  return json;
}

DeviceReport DeviceReport::read(const fs::path& file) {
  const Json json = read_json(file);
  try {
    DeviceReport report{json.at("subject")};
    for (const Json& entry : json.at("checks")) {
      const auto number = [&](const char* key) {
        return entry.at(key).is_null() ? std::nullopt : std::optional{entry.at(key).get<double>()};
      };
      const auto path = std::ranges::find(path_names, entry.at("needed_by").get<std::string>());
      const auto needed_by = path == path_names.end() ? NeededBy::eager : NeededBy(path - path_names.begin());
      report.checks.push_back({entry.at("name"), needed_by, number("error"), number("limit"), number("ms"),
                               number("plain_ms"), entry.at("failure")});
    }
    if (report.checks.empty()) reject("{} lists no checks", file.string());
    return report;
  } catch (const Json::exception& error) {
    reject("{} is not the report of a device check: {}", file.string(), error.what());
  }
}

std::string check_subject(const RuntimeOptions& options) {
  const Runtime training = choose_runtime(options, Use::training);
  const Runtime inference = choose_runtime(options, Use::inference);
  const std::string device =
      training.device.is_cuda() ? cuda::describe(training.device) : "CPU with " + at::get_cpu_capability();
  return fmt::format("{}; floret {} (build {}), LibTorch {}; training in {}, detecting in {}", device, FLORET_VERSION,
                     build_id(), TORCH_VERSION, format_name(training.type), format_name(inference.type));
}

}  // namespace floret::device
