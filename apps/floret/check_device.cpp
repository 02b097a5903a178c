#include "check/check_device.hpp"

#include <floret/settings.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "core/error.hpp"
#include "device/proven_path.hpp"

namespace floret::cli {
namespace {

const Shorthands check_shorthands =
    with_runtime({{{"batch", "N", "images a step; by default 4"}, "train.batch"},
                  {{"imgsz", "N|WxH", "size of the input; by default 128"}, "train.imgsz"}});

std::vector<TrainOptions> runs_to_check(const Arguments& arguments) {
  std::vector<TrainOptions> runs = check::models_with_everything();
  if (arguments.has("model")) {
    runs = {check::small_check_run()};
    runs[0].settings().apply(load_config("models", arguments.text("model")), arguments.text("model"));
  }
  for (TrainOptions& run : runs) assign_all(run.settings(), arguments, check_shorthands);
  return runs;
}

int run_check_device(const Arguments& arguments) {
  const std::vector<TrainOptions> runs = runs_to_check(arguments);
  const fs::path out = arguments.text("out", "");
  if (fs::exists(out)) reject("{} exists; choose another name", out.string());
  const auto save = [&](const device::DeviceReport& report) {
    if (!out.empty()) write_file(out, to_text(report.to_json(), 2) + '\n');
  };
  const device::DeviceReport report = check::check_device(runs[0].runtime, runs, save);
  save(report);
  const auto has = [&](const char* name) { return arguments.has(name); };
  if (std::ranges::none_of(std::array{"model", "set", "batch", "imgsz"}, has)) device::remember_verdict(report);
  print_result(arguments, report.to_json(), report.to_table());
  return report.first_failure() ? 1 : 0;
}

}  // namespace

Command check_device_command() {
  return {"check-device", "run the kernels, training steps and a detection against their plain forms", "",
          options_with({{"model", "M", "check only this model's operations; by default all are checked"},
                        {"out", "FILE", "also write the report there as JSON, before each check and at the end"}},
                       check_shorthands),
          run_check_device};
}

}  // namespace floret::cli
