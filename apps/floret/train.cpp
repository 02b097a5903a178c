#include <floret/train.hpp>

#include "apps/floret/commands.hpp"
#include "apps/floret/training_options.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "metrics/summary.hpp"

namespace floret::cli {
namespace {

const Shorthands train_shorthands =
    training_shorthands({{data_option, "train.data"}, {weights_option, "train.weights"}, {seed_option, "train.seed"}});

TrainSummary start_run(const Arguments& arguments) {
  TrainOptions options =
      options_for(arguments.text("model", ""), arguments.text("weights", ""), arguments.text("recipe", "default"));
  assign_all(options.settings(), arguments, train_shorthands);
  if (options.data.empty()) reject("--data is required");
  return train(options, arguments.text("out"), {.should_stop = stop_on_signal});
}

TrainSummary resume_run(const Arguments& arguments) {
  for (const char* name : {"model", "recipe", "out"})
    if (arguments.has(name))
      reject("--{} does not go with --resume; a resumed run keeps its settings and its folder", name);
  return resume(arguments.text("resume"), assignments(arguments, train_shorthands), {.should_stop = stop_on_signal});
}

int run_train(const Arguments& arguments) {
  const bool resumes = arguments.has("resume");
  const TrainSummary summary = resumes ? resume_run(arguments) : start_run(arguments);
  const fs::path folder = arguments.text(resumes ? "resume" : "out");
  if (summary.interrupted) {
    log_info(fmt::format("Interrupted. To continue: floret train --resume {}", folder.string()));
    return 1;
  }
  const std::string best = (folder / "best.safetensors").string();
  Json json = metrics::to_json(summary.scores, summary.names);
  json.update({{"images_per_second", summary.images_per_second},
               {"seconds", summary.seconds},
               {"first_step_seconds", summary.first_step_seconds},
               {"epochs", summary.epochs},
               {"best_epoch", summary.best_epoch},
               {"weights", best}});
  if (summary.peak_gpu_megabytes) json["peak_gpu_mb"] = *summary.peak_gpu_megabytes;
  print_result(arguments, json,
               fmt::format("{}Best epoch: {} of {}, saved as {}. {:.0f} s, {:.1f} images/s.\n",
                           metrics::to_table(summary.scores, summary.names), summary.best_epoch, summary.epochs, best,
                           summary.seconds, summary.images_per_second));
  return 0;
}

}  // namespace

Command train_command() {
  return {"train", "train a detector, or resume a run", "",
          options_with({model_option,
                        recipe_option,
                        {"out", "DIR", "a new folder for the run"},
                        {"resume", "DIR", "continue the run in this folder"}},
                       train_shorthands),
          run_train};
}

}  // namespace floret::cli
