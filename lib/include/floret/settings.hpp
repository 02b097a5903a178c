#pragma once

// Every option of floret has a dotted key, such as "train.epochs". A SettingTable reads and writes an options struct by
// those keys, which is how JSON files and `--set` reach it.

#include <nlohmann/json.hpp>

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace floret {

using Json = nlohmann::json;

struct Range {
  double low = 0, high = std::numeric_limits<double>::infinity();
};

/// One setting, bound to a field of an options struct. `set` takes only what `accepts` does.
struct Setting {
  std::string key, help, rule;
  std::function<Json()> get;
  std::function<bool(const Json&)> accepts;
  std::function<void(const Json&)> set;
};

/// Binds dotted keys to the fields of options structs, which must outlive the table. A setting is declared once, with
/// its rule and help; its default is the field's. An optional field also takes "auto", which leaves it empty.
class SettingTable {
 public:
  void add(std::string key, bool& field, std::string help);
  void add(std::string key, std::optional<bool>& field, std::string help);
  void add(std::string key, int& field, Range range, std::string help);
  void add(std::string key, std::optional<int>& field, Range range, std::string help);
  void add(std::string key, double& field, Range range, std::string help);
  void add(std::string key, std::optional<double>& field, Range range, std::string help);
  /// Any text if `choices` is empty.
  void add(std::string key, std::string& field, const std::vector<std::string>& choices, std::string help);
  void add(Setting setting);

  /// Throws InputError, naming the key, the value and the rule, or the nearest key for an unknown one.
  void set(const std::string& key, const Json& value) const;
  /// Takes "key=value" as typed on a command line.
  void assign(const std::string& assignment) const;
  /// Takes an object with nested or dotted keys. Errors start with `origin`.
  void apply(const Json& values, std::string_view origin) const;
  /// Checks the fields as they stand, for options that a program filled in itself.
  void check() const;

  /// The current values, nested.
  Json values() const;
  const std::vector<Setting>& settings() const { return settings_; }

 private:
  const Setting* find(const std::string& key) const;
  void apply_below(const std::string& prefix, const Json& values) const;

  std::vector<Setting> settings_;
};

/// The names of the shipped configs of a kind: "models", "recipes", "sweeps" and so on. They are compiled in.
std::vector<std::string> shipped_names(std::string_view kind);

/// The shipped config of that name, or else the JSON file at that path.
Json load_config(std::string_view kind, const std::string& name_or_file);

}  // namespace floret
