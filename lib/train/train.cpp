#include <floret/train.hpp>

#include "core/error.hpp"
#include "train/run_setup.hpp"
#include "train/training_run.hpp"

namespace floret {
namespace {

dataset::ImageCache open_data(const TrainOptions& options) {
  return {dataset::read_dataset(options.data, {"train", "val"}), options.val.cache_gb};
}

}  // namespace

TrainSummary train(TrainOptions options, const fs::path& folder, const TrainCallbacks& callbacks) {
  options.settings().check();
  if (training::RunFolder::holds_run(folder))
    reject("{0} already holds a run; continue it with --resume {0}, or choose a new folder", folder.string());
  create_output_folder(folder);
  dataset::ImageCache cache = open_data(options);
  return training::train_or_resume(options, folder, cache, callbacks);
}

TrainSummary resume(const fs::path& folder, const std::vector<std::string>& changes, const TrainCallbacks& callbacks) {
  const TrainOptions saved = training::RunFolder::read_options(folder);
  TrainOptions options = saved;
  const SettingTable table = options.settings();
  for (const std::string& change : changes) {
    table.assign(change);
    if (saved.with_hardware_of(options).settings().values() != table.values())
      reject("{} would change the run; a resumed run keeps its settings. Start a new run with --weights instead",
             change);
  }
  dataset::ImageCache cache = open_data(options);
  return training::train_or_resume(options, folder, cache, callbacks);
}

TrainOptions options_for(const std::string& model, const std::string& weights, const std::string& recipe) {
  if (const fs::path extension = fs::path(model).extension(); extension == ".pt" || extension == ".safetensors") {
    if (!weights.empty()) reject("the model {} is a weights file, so it does not go with --weights", model);
    return options_for("", model, recipe);
  }
  TrainOptions options{.weights = weights};
  if (!model.empty())
    options.settings().apply(load_config("models", model), model);
  else if (!weights.empty())
    options.model = training::architecture_of(weights);
  else
    reject("give --model, or --weights to take the model from");
  options.settings().apply(load_config("recipes", recipe), recipe);
  return options;
}

}  // namespace floret
