#include "train/run_folder.hpp"

#include "core/error.hpp"
#include "metrics/statistics.hpp"

namespace floret::training {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunHistory, table, best_epoch, best_fitness, confidence, finished)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunTiming, seconds, epoch_rates)

namespace {

constexpr int run_version = 1;
constexpr const char* config_name = "config.json";
constexpr const char* state_name = "resume.safetensors";
constexpr const char* timing_name = "timing.json";

void write_progress(const fs::path& folder, const Checkpoint& checkpoint) {
  write_file(folder / "results.csv", checkpoint.history.table);
  write_file(folder / timing_name, to_text(checkpoint.timing, 2) + '\n');
  nn::TensorFile state{{{"history", to_text(checkpoint.history)}}, checkpoint.state};
  state.set_format("training state", run_version);
  state.write(folder / state_name);
}

}  // namespace

double RunTiming::images_per_second() const {
  return epoch_rates.empty() ? 0 : metrics::median({epoch_rates.begin() + (epoch_rates.size() > 1), epoch_rates.end()});
}

RunFolder::RunFolder(fs::path folder) : folder_(std::move(folder)), lock_(folder_) {
  if (!lock_.try_lock()) reject("another floret is training in {}", folder_.string());
}

bool RunFolder::holds_run(const fs::path& folder) { return fs::exists(folder / config_name); }

void RunFolder::drop_checkpoint(const fs::path& folder) { fs::remove(folder / state_name); }

bool RunFolder::has_checkpoint() const { return fs::exists(folder_ / state_name); }

void RunFolder::write_config(const Json& settings, Json facts) const {
  facts["format_version"] = run_version;
  facts["settings"] = settings;
  write_file(folder_ / config_name, to_text(facts, 2) + '\n');
}

Json RunFolder::read_config(const fs::path& folder) {
  // Without weights or a state it was killed before its first save, and can begin again.
  const auto has = [&](const char* name) { return fs::exists(folder / name); };
  if (!has(config_name) || (!has(state_name) && (has("best.safetensors") || has("last.safetensors"))))
    reject("{} is not a run that can be resumed: it has no {}", folder.string(),
           holds_run(folder) ? state_name : config_name);
  Json config = read_json(folder / config_name);
  if (!config.contains("settings")) reject("{} is not the config of a run", (folder / config_name).string());
  require_version(config, run_version, folder.string());
  return config;
}

TrainOptions RunFolder::read_options(const fs::path& folder) {
  TrainOptions options;
  options.settings().apply(read_config(folder).at("settings"), (folder / config_name).string());
  return options;
}

Checkpoint RunFolder::read_checkpoint() const {
  const nn::TensorFile state = nn::TensorFile::read(folder_ / state_name);
  return with_origin((folder_ / state_name).string(), [&] {
    state.require_format("training state", run_version);
    return Checkpoint{
        state.tensors, parse_json(state.text("history"), "its history"),
        fs::exists(folder_ / timing_name) ? read_json(folder_ / timing_name).get<RunTiming>() : RunTiming{}};
  });
}

void RunFolder::save(Checkpoint checkpoint, std::optional<nn::Weights> weights, bool is_best,
                     const std::string& keep_as) {
  flush();
  // It is made here, since making a network borrows LibTorch's generator from whichever thread is using it.
  if (weights && !spare_network_) spare_network_ = std::make_shared<nn::Network>(weights->model);
  writing_ =
      std::async(std::launch::async, [=, this, checkpoint = std::move(checkpoint), weights = std::move(weights)] {
        if (weights) {
          const std::string bytes = weights->serialised(*spare_network_);
          write_file(folder_ / "last.safetensors", bytes);
          if (is_best) write_file(best_weights(), bytes);
        }
        if (!keep_as.empty()) {
          fs::create_directories(folder_ / keep_as);
          for (const char* name : {config_name, "last.safetensors", "best.safetensors"})
            if (fs::exists(folder_ / name)) write_file(folder_ / keep_as / name, read_file(folder_ / name));
          write_progress(folder_ / keep_as, checkpoint);
        }
        write_progress(folder_, checkpoint);
      });
}

void RunFolder::flush() {
  if (writing_.valid()) writing_.get();
}

}  // namespace floret::training
