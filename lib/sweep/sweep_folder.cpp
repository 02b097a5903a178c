#include "sweep/sweep_folder.hpp"

#include <floret/settings.hpp>

#include "core/error.hpp"
#include "core/hash.hpp"

namespace floret::sweeps {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepRecord::Row, name, switches, costs, runs, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepRecord, title, subtitle, data, data_hash, names, switches, notes,
                                   has_weighted_score, rows, runs)

namespace {

constexpr int sweep_version = 1;
constexpr const char* record_name = "sweep.json";

void write_versioned(const fs::path& file, Json json, int indent) {
  json["format_version"] = sweep_version;
  write_file(file, to_text(json, indent) + '\n');
}

template <class Convert>
auto read_versioned(const fs::path& file, const Convert& convert) {
  const Json json = read_json(file);
  require_version(json, sweep_version, file.string());
  try {
    return convert(json);
  } catch (const Json::exception& error) {
    reject("{} is damaged: {}", file.string(), error.what());
  }
}

/// Letters and digits of ASCII, so that it is a plain folder name everywhere.
std::string slug(const std::string& text) {
  std::string result;
  for (const unsigned char c : text.substr(0, 80)) {
    if (c < 0x80 && std::isalnum(c))
      result += static_cast<char>(std::tolower(c));
    else if (!result.empty() && result.back() != '-')
      result += '-';
  }
  return result.empty() || result.back() == '-' ? result : result + '-';
}

}  // namespace

SweepFolder::SweepFolder(fs::path folder, bool create) : folder_(std::move(folder)) {
  const auto has_record = [&] { return fs::exists(folder_ / record_name); };
  if (!create && !has_record()) reject("{} is not a sweep's folder: it has no {}", folder_.string(), record_name);
  try {
    if (!has_record()) create_output_folder(folder_);
  } catch (const InputError&) {
    if (!fs::exists(folder_ / ".locks")) throw;  // else another shard began it meanwhile, or it was killed early
  }
  fs::create_directories(folder_ / ".locks");
}

SweepRecord SweepFolder::read_record() const {
  if (!fs::exists(folder_ / record_name)) return {};
  return read_versioned(folder_ / record_name, [](const Json& json) {
    auto record = json.get<SweepRecord>();
    record.default_recipe = json.value("default_recipe", Json::object());
    return record;
  });
}

void SweepFolder::write_record(const SweepRecord& record) const {
  Json json = record;
  json["default_recipe"] = record.default_recipe;
  write_versioned(folder_ / record_name, json, 1);
}

Json default_recipe_for(const fs::path& folder) {
  const bool holds_sweep = !folder.empty() && fs::exists(folder / record_name);
  return holds_sweep ? SweepFolder(folder, false).read_record().default_recipe : load_config("recipes", "default");
}

std::optional<report::RunResult> SweepFolder::result(const std::string& run) const {
  if (!fs::exists(folder_ / run / "result.json")) return {};
  return read_versioned(folder_ / run / "result.json", report::RunResult::from_json);
}

void SweepFolder::write_result(const std::string& run, const report::RunResult& result) const {
  write_versioned(folder_ / run / "result.json", result.to_json(), -1);
}

std::string SweepFolder::error(const std::string& run) const {
  const fs::path file = folder_ / (run + ".error.txt");
  return fs::exists(file) ? read_file(file) : "";
}

void SweepFolder::write_error(const std::string& run, const std::string& cause) const {
  const fs::path file = folder_ / (run + ".error.txt");
  if (cause.empty())
    fs::remove(file);
  else
    write_file(file, cause);
}

RunNames::RunNames(SweepRecord& record) : record_(record) {
  for (const auto& [run, settings] : record.runs) {
    TrainOptions options;  // a setting that is newer than the record takes its default
    options.settings().apply(settings, record_name);
    known_[options.settings().values()] = run;
  }
}

Json RunNames::identity(TrainOptions options) {
  options = options.with_hardware_of({.runtime = {.precision = options.runtime.precision}});
  if (!options.weights.empty()) {
    std::string& hash = weights_hashes_[options.weights];
    if (hash.empty()) hash = Hash().add_line(read_file(options.weights)).text();
    options.weights = hash;
  }
  return options.settings().values();
}

std::string RunNames::name(const std::string& row, const TrainOptions& options) {
  const Json settings = identity(options);
  std::string& run = known_[settings];
  if (!run.empty()) return run;
  const std::string stem = fmt::format("{}seed{}", slug(row), options.seed);
  run = stem;
  for (int copy = 2; !record_.runs.emplace(run, settings).second; ++copy) run = fmt::format("{}-{}", stem, copy);
  return run;
}

std::string RunNames::difference(const TrainOptions& options) {
  const Json wanted = identity(options).flatten();
  std::vector<std::string> fewest;
  for (const auto& [settings, run] : known_) {
    std::vector<std::string> differences;
    const Json flat = settings.flatten();
    for (const auto& [pointer, value] : wanted.items()) {
      std::string key = pointer.substr(1);
      std::ranges::replace(key, '/', '.');
      if (const Json there = flat.value(pointer, Json()); key != "train.seed" && there != value)
        differences.push_back(fmt::format("{} is {} there and {} now", key, to_text(there), to_text(value)));
    }
    if (differences.empty()) return "";
    if (fewest.empty() || differences.size() < fewest.size()) fewest = differences;
  }
  return fewest.empty() ? "" : fewest[0];
}

}  // namespace floret::sweeps
