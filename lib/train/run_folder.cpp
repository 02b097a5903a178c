#include "train/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/error.hpp"

namespace floret {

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
  if (epoch_rates.empty()) return 0;
  std::vector<double> rates(epoch_rates.begin() + (epoch_rates.size() > 1), epoch_rates.end());
  std::ranges::sort(rates);
  return (rates[rates.size() / 2] + rates[(rates.size() - 1) / 2]) / 2;
}

RunFolder::RunFolder(fs::path folder)
    : folder_(std::move(folder)), lock_(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(lock_);
  reject("another floret is training in {}", folder_.string());
}

RunFolder::~RunFolder() {
  if (writing_.valid()) writing_.wait();
  close(lock_);
}

void RunFolder::write_config(const Json& settings, Json facts) const {
  facts["format_version"] = run_version;
  facts["settings"] = settings;
  write_file(folder_ / config_name, to_text(facts, 2) + '\n');
}

Json RunFolder::read_config(const fs::path& folder) {
  if (!fs::exists(folder / state_name))
    reject("{} is not a run that can be resumed: it has no {}", folder.string(), state_name);
  Json config = read_json(folder / config_name);
  if (!config.contains("settings") || !config.contains("format_version"))
    reject("{} is not the config of a run", (folder / config_name).string());
  if (config["format_version"] > run_version)
    reject("{} has format version {}, and this floret reads up to {}; update floret", folder.string(),
           to_text(config["format_version"]), run_version);
  return config;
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
  writing_ =
      std::async(std::launch::async, [=, this, checkpoint = std::move(checkpoint), weights = std::move(weights)] {
        if (weights) weights->write(folder_ / "last.safetensors");
        if (weights && is_best) weights->write(best_weights());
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

}  // namespace floret
