#include <floret/sweep.hpp>

#include <fmt/ranges.h>

#include "apps/floret/commands.hpp"
#include "apps/floret/only_positional.hpp"
#include "apps/floret/training_options.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "device/cuda.hpp"
#include "formats/tokens.hpp"
#include "runtime/runtime_settings.hpp"
#include "sweep/slurm.hpp"
#include "sweep/sweep_plan.hpp"

namespace floret::cli {
namespace {

const Shorthands sweep_shorthands = training_shorthands({});

SweepOptions sweep_options(const Arguments& arguments) {
  SweepOptions options{only_positional(arguments, "a sweep's file or name"),
                       arguments.text("data"),
                       arguments.text("out"),
                       arguments.text("model", ""),
                       arguments.text("recipe", ""),
                       arguments.text("weights", ""),
                       assignments(arguments, sweep_shorthands),
                       arguments.integers(arguments.has("seed") ? "seed" : "seeds", ',')};
  const std::string devices = arguments.text("devices", "");
  for (const std::string_view device : formats::fields_of(devices, ",")) options.devices.emplace_back(device);
  if (arguments.has("jobs")) options.jobs = arguments.integer("jobs", 1);
  if (arguments.has("shard")) {
    const std::vector<int> shard = arguments.integers("shard", '/');
    if (shard.size() != 2 || shard[0] < 0 || shard[1] < std::max(shard[0], 1))
      reject("--shard is {}; it must be I/N, with I from 1 to N", formats::excerpt(arguments.text("shard")));
    options.shard = shard[0] % shard[1];
    options.shards = shard[1];  // so counting from 0 works too
  }
  return options;
}

/// For each task. Slurm numbers a task's GPUs from 0, so the highest that is named decides.
int gpus_to_request(const SweepOptions& options) {
  std::vector<std::string> devices = options.devices;
  if (devices.empty())
    for (const sweeps::PlannedRow& row : sweeps::plan_sweep(options).rows)
      devices.push_back(row.options.runtime.device);
  int gpus = 0;
  for (const std::string& device : devices)
    if (device != "cpu") gpus = std::max(gpus, runtime::gpu_number(device).value_or(0) + 1);
  if (gpus > 0 && !device::cuda::is_built())
    reject(
        "this floret was built without CUDA, so its tasks could use no GPU. Build it with FLORET_VARIANT=cuda130, "
        "which needs none here, or give --device cpu");
  return gpus;
}

int write_sbatch(const Arguments& arguments, const SweepOptions& options) {
  if (arguments.has("shard") || arguments.integer("slurm", 0) < 1)
    reject("--slurm takes a number of tasks, and no --shard");
  const int gpus = gpus_to_request(options);
  const int runs = prepare_sweep(options);
  const int tasks = std::min(arguments.integer("slurm", 0), runs);
  std::vector<std::string> command{fs::read_symlink("/proc/self/exe").string(), "sweep", options.sweep};
  for (const auto& [name, values] : arguments.options)
    for (const std::string& value : values)
      if (name != "slurm" && name != "json") command.insert(command.end(), {"--" + name, value});
  const fs::path script = options.folder / "sweep.sbatch";
  write_file(script, sweeps::sbatch_script(command, tasks, gpus));
  print_result(
      arguments, {{"script", script.string()}, {"runs", runs}, {"tasks", tasks}},
      fmt::format("{} runs in {} tasks are ready. Submit them with: sbatch {}\n", runs, tasks, shell_word(script)));
  return 0;
}

int run_sweep(const Arguments& arguments) {
  const SweepOptions options = sweep_options(arguments);
  if (arguments.has("slurm")) return write_sbatch(arguments, options);
  const SweepSummary summary = sweep(options, stop_on_signal);
  if (!summary.report) {
    log_info("Interrupted. The same command continues it.");
    return 1;
  }
  Json json = summary.report->json;
  json.update({{"trained", summary.trained},
               {"reused", summary.reused},
               {"failures", summary.failures},
               {"seconds", summary.seconds},
               {"working_seconds", summary.working_seconds},
               {"images_per_second", summary.images / summary.seconds}});
  print_result(arguments, json,
               fmt::format("{}\nTrained {} runs and reused {} in {:.0f} s, at {:.1f} images/s in all. See {}.\n",
                           summary.report->table, summary.trained, summary.reused, summary.seconds,
                           summary.images / summary.seconds, (options.folder / "report.html").string()));
  if (summary.failures.empty()) return 0;
  throw std::runtime_error(
      fmt::format("{} runs failed:\n{}", summary.failures.size(), fmt::join(summary.failures, "\n")));
}

}  // namespace

Command sweep_command() {
  return {"sweep", "train an ablation's rows with several seeds, and compare them",
          "wed-ablation|wed-grid|box-losses|cbam|yolov5-scales|FILE",
          options_with({data_option,
                        {"out", "DIR", "the sweep's folder; the runs that it already has are reused"},
                        model_option,
                        recipe_option,
                        weights_option,
                        {"seeds", "LIST", "such as 0,1,2"},
                        {"seed", "N", "one seed alone, which gives no intervals"},
                        {"jobs", "N", "runs at a time; by default one for each device"},
                        {"devices", "LIST", "such as cuda:0,cuda:1"},
                        {"shard", "I/N", "train only share I of N, beside other processes with the same folder"},
                        {"slurm", "N", "check the sweep and write an sbatch script of N tasks, without training"}},
                       sweep_shorthands),
          run_sweep};
}

}  // namespace floret::cli
