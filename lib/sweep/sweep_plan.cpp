#include "sweep/sweep_plan.hpp"

#include <floret/settings.hpp>

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "sweep/sweep_folder.hpp"
#include "train/run_setup.hpp"

namespace floret::sweeps {
namespace {

constexpr std::size_t most_rows = 1024;

/// The base, a row, a step of a ladder, or one choice on an axis of a grid.
struct Change {
  std::string name, model, recipe, weights;
  Json set = Json::object();
};

struct DraftRow {
  std::vector<Change> changes;
  std::set<std::string> switches;
};

void declare_json(SettingTable& table, const std::string& key, Json& field) {
  table.add({key, "", field.is_array() ? "a list" : "an object", [&field] { return field; },
             [type = field.type()](const Json& value) { return value.type() == type; },
             [&field](const Json& value) { field = value; }});
}

SettingTable keys_of(Change& change) {
  SettingTable table;
  table.add("name", change.name, {}, "");
  table.add("model", change.model, {}, "");
  table.add("recipe", change.recipe, {}, "");
  table.add("weights", change.weights, {}, "");
  declare_json(table, "set", change.set);
  return table;
}

class SweepFile {
 public:
  explicit SweepFile(const SweepOptions& options) : options_(options), folder_(fs::path(options.sweep).parent_path()) {}

  SweepPlan read(const Json& root) && {
    plan_.default_recipe = default_recipe_for(options_.folder);
    Json seeds = plan_.seeds;
    Json rows = Json::array();
    Json ladder = rows;
    Json grid = rows;
    Json others = rows;
    SettingTable table = keys_of(base_);
    plan_.title = fs::path(options_.sweep).stem().string();
    table.add("title", plan_.title, {}, "");
    table.add("note", plan_.note, {}, "");
    table.add("weighted_score", plan_.has_weighted_score, "");
    for (const auto& [key, list] :
         {std::pair{"seeds", &seeds}, {"rows", &rows}, {"ladder", &ladder}, {"grid", &grid}, {"others", &others}})
      declare_json(table, key, *list);
    table.apply(root, options_.sweep);
    with_origin(options_.sweep, [&] {
      if (!rows.empty() + !ladder.empty() + !grid.empty() != 1) reject("it needs exactly one of rows, ladder and grid");
      locate_files(base_);
      choose_seeds(seeds);
      const auto drafts = [&] {
        if (!rows.empty()) return listed(rows);
        return ladder.empty() ? crossed(grid) : climbed(ladder);
      };
      for (const DraftRow& draft : drafts()) add_row(draft);
      for (const Json& other : others) add_other(other);
    });
    return std::move(plan_);
  }

 private:
  /// A file is sought beside the sweep's first.
  std::string located(const std::string& file) const {
    return !file.empty() && fs::is_regular_file(folder_ / file) ? (folder_ / file).string() : file;
  }

  void locate_files(Change& change) const {
    for (std::string* file : {&change.model, &change.recipe, &change.weights}) *file = located(*file);
  }

  void choose_seeds(const Json& seeds) {
    plan_.seeds = options_.seeds;
    for (const Json& seed : options_.seeds.empty() ? seeds : Json::array()) {
      TrainOptions checked;
      checked.settings().set("train.seed", seed);
      plan_.seeds.push_back(checked.seed);
    }
    if (plan_.seeds.empty() || std::set(plan_.seeds.begin(), plan_.seeds.end()).size() != plan_.seeds.size() ||
        std::ranges::min(plan_.seeds) < 0)
      reject("the seeds are [{}]; give at least one, from 0 up, and each once", fmt::join(plan_.seeds, ", "));
  }

  Change change_from(const Json& entry, const std::string& origin) const {
    Change change;
    keys_of(change).apply(entry, origin);
    if (change.name.empty()) reject("{} has no name", origin);
    locate_files(change);
    return change;
  }

  std::vector<DraftRow> listed(const Json& rows) const {
    std::vector<DraftRow> drafts(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) drafts[i] = {{change_from(rows[i], fmt::format("row {}", i + 1))}};
    return drafts;
  }

  DraftRow switched_on(DraftRow draft, const Change& change) {
    if (std::ranges::count(plan_.switches, change.name) == 0) plan_.switches.push_back(change.name);
    draft.changes.push_back(change);
    draft.switches.insert(change.name);
    return draft;
  }

  std::vector<DraftRow> climbed(const Json& ladder) {
    std::vector<DraftRow> drafts(1);
    for (const Json& step : ladder)
      drafts.push_back(switched_on(drafts.back(), change_from(step, fmt::format("step {}", drafts.size()))));
    return drafts;
  }

  /// The first axis changes fastest.
  std::vector<DraftRow> crossed(const Json& grid) {
    std::vector<DraftRow> drafts(1);
    for (std::size_t axis = 0; axis < grid.size(); ++axis) {
      const std::string origin = fmt::format("axis {}", axis + 1);
      const std::vector<DraftRow> before = drafts;
      if (grid[axis].contains("values")) {
        drafts.clear();
        for (const Change& choice : choices_from(grid[axis], origin))
          for (const DraftRow& draft : before) drafts.emplace_back(draft).changes.push_back(choice);
      } else {
        for (const DraftRow& draft : before) drafts.push_back(switched_on(draft, change_from(grid[axis], origin)));
      }
      if (drafts.size() > most_rows) reject("the grid has more than {} rows", most_rows);
    }
    return drafts;
  }

  static std::vector<Change> choices_from(const Json& axis, const std::string& origin) {
    std::string key;
    Json values = Json::array();
    SettingTable table;
    table.add("key", key, {}, "");
    declare_json(table, "values", values);
    table.apply(axis, origin);
    if (key.empty() || values.empty()) reject("{} needs a key and at least one value", origin);
    std::vector<Change> choices;
    for (const Json& value : values)
      choices.push_back(
          {.name = fmt::format("{}={}", key, value.is_string() ? value.get<std::string>() : to_text(value)),
           .set = Json::object({{key, value}})});
    return choices;
  }

  /// The model, recipe or weights: the row's, or else the caller's, or else the base's.
  std::string chosen(const DraftRow& draft, std::string Change::* field, const std::string& callers) const {
    std::string choice = callers.empty() ? base_.*field : callers;
    for (const Change& change : draft.changes)
      if (!(change.*field).empty()) choice = change.*field;
    return choice;
  }

  std::string recipe_of(const DraftRow& draft) const {
    std::string recipe = chosen(draft, &Change::recipe, options_.recipe);
    if (!recipe.empty() && recipe != "default") return recipe;
    return plan_.default_recipe.empty() ? "upstream" : "default";
  }

  TrainOptions options_of(const DraftRow& draft) const {
    const std::string recipe = recipe_of(draft);
    TrainOptions options = options_for(chosen(draft, &Change::model, options_.model),
                                       chosen(draft, &Change::weights, options_.weights), "upstream");
    const SettingTable table = options.settings();
    table.apply(recipe == "default" ? plan_.default_recipe : load_config("recipes", recipe), recipe);
    options.data.clear();
    options.seed = 0;
    table.apply(base_.set, "the base");
    for (const std::string& assignment : options_.settings) table.assign(assignment);
    for (const Change& change : draft.changes) table.apply(change.set, "set");
    if (!options.data.empty() || options.seed != 0)
      reject("all rows share the data and the seeds, so give those as --data and --seeds");
    options.data = options_.data.string();
    return options;
  }

  void claim_name(const std::string& name) {
    if (!names_.insert(name).second) reject("two rows are called '{}'", printable(name));
  }

  void add_row(const DraftRow& draft) {
    std::string name;
    for (const Change& change : draft.changes) name += (name.empty() ? "" : " + ") + change.name;
    if (name.empty()) name = base_.name.empty() ? "baseline" : base_.name;
    claim_name(name);
    plan_.rows.push_back({name, draft.switches,
                          with_origin(fmt::format("row '{}'", printable(name)), [&] { return options_of(draft); }),
                          recipe_of(draft)});
  }

  void add_other(const Json& entry) {
    const std::string origin = fmt::format("other {}", plan_.others.size() + 1);
    OutsideRow& row = plan_.others.emplace_back();
    std::map<std::string, std::array<std::string, 2>> files;
    SettingTable table;
    table.add("name", row.name, {}, "");
    for (const std::string split : {"val", "test"}) {
      table.add(split, files[split][0], {}, "");
      table.add(split + "_labels", files[split][1], {}, "");
    }
    for (const auto& [key, field] : report::cost_fields) table.add(key, row.costs.*field, {1e-6}, "");
    table.apply(entry, origin);
    if (row.name.empty()) reject("{} has no name", origin);
    claim_name(row.name);
    for (const auto& [split, pair] : files)
      if (!pair[0].empty()) row.files[split] = {located(pair[0]), located(pair[1])};
  }

  const SweepOptions& options_;
  fs::path folder_;
  Change base_;
  SweepPlan plan_;
  std::set<std::string> names_;
};

}  // namespace

SweepPlan plan_sweep(const SweepOptions& options) {
  return SweepFile(options).read(load_config("sweeps", options.sweep));
}

}  // namespace floret::sweeps
