#include "device/proven_path.hpp"

#include <csignal>
#include <mutex>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "core/temporary_folder.hpp"
#include "core/text.hpp"
#include "device/runtime.hpp"

namespace floret::device {
namespace {

/// A check that takes longer has hung.
constexpr double most_check_seconds = 600;

struct Verdicts {
  std::mutex mutex;
  fs::path checker = "floret";
  std::map<std::string, std::string> paths;  ///< By subject; what this process has already found and said
};

Verdicts& verdicts() {
  static Verdicts instance;
  return instance;
}

fs::path verdict_file(const std::string& subject) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (!(cache && *cache) && !home) reject("neither XDG_CACHE_HOME nor HOME is set");
  const fs::path folder = cache && *cache ? fs::path(cache) : fs::path(home) / ".cache";
  return folder / "floret/device-checks" / (Hash().add_line(subject).text() + ".json");
}

std::optional<DeviceReport> remembered_verdict(const std::string& subject) {
  try {
    DeviceReport report = DeviceReport::read(verdict_file(subject));
    return report.subject == subject ? std::optional{std::move(report)} : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// The child rewrites its report before each check, so that one which kills it stands there as failed.
DeviceReport check_in_child(const RuntimeOptions& options, at::Device device, const std::string& subject) {
  log_info(fmt::format("Checking floret's kernels on {}, once for this card, driver and build", device.str()));
  const TemporaryFolder folder;
  const fs::path file = folder / "report.json";
  const Stopwatch clock;
  const auto has_hung = [&] { return clock.seconds() > most_check_seconds; };
  const Outcome outcome = run_program({verdicts().checker.string(), "check-device", "--device", device.str(),
                                       "--precision", options.precision, "--out", file.string()},
                                      has_hung, SIGKILL);
  if (!fs::exists(file)) reject("it ended with status {}: {}", outcome.status, printable(outcome.err));
  DeviceReport report = DeviceReport::read(file);
  if (report.subject != subject) reject("{} is another build of floret", verdicts().checker.string());
  const bool was_stopped = std::ranges::count(std::array{SIGINT, SIGTERM, SIGHUP, SIGKILL}, -outcome.status) > 0;
  if (!was_stopped || has_hung()) remember_verdict(report);
  return report;
}

std::string find_path(const RuntimeOptions& options, at::Device device, const std::string& subject) {
  std::optional<DeviceReport> report = remembered_verdict(subject);
  try {
    if (!report) report = check_in_child(options, device, subject);
  } catch (const std::exception& error) {
    log_warning(
        fmt::format("taking the eager path on {}, since 'floret check-device' could not be run ({}). Run it "
                    "once, or set runtime.path",
                    device.str(), error.what()));
    return "eager";
  }
  if (const DeviceCheck* failed = report->first_failure())
    log_warning(
        fmt::format("taking the {} path on {}, since the check '{}' failed: {}. 'floret check-device' tries "
                    "again, and prints a table for a bug report",
                    report->fastest_path(), device.str(), failed->name, printable(failed->failure)));
  else
    log_info(fmt::format("Taking the tuned path on {}, which has passed 'floret check-device'", device.str()));
  return report->fastest_path();
}

}  // namespace

RuntimeOptions with_proven_path(RuntimeOptions options) {
  const Runtime runtime = choose_runtime(options, Use::training);
  if (!runtime.on_trial) return options;
  const std::string subject = check_subject(options);
  const std::lock_guard lock(verdicts().mutex);
  std::string& path = verdicts().paths[subject];
  if (path.empty()) path = find_path(options, runtime.device, subject);
  options.path = path;
  return options;
}

void remember_verdict(const DeviceReport& report) {
  if (!report.is_conclusive()) return;
  try {
    const fs::path file = verdict_file(report.subject);
    fs::create_directories(file.parent_path());
    write_file(file, to_text(report.to_json(), 2) + '\n');
  } catch (const std::exception& error) {
    log_warning(fmt::format("the device check will run again next time, since it cannot be cached: {}", error.what()));
  }
}

}  // namespace floret::device

namespace floret {

void set_device_checker(const fs::path& program) {
  const std::lock_guard lock(device::verdicts().mutex);
  device::verdicts().checker = program;
  device::verdicts().paths.clear();
}

}  // namespace floret
