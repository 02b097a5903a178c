#include <floret/settings.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace floret {
namespace {

struct Rule {
  std::string text;
  std::function<bool(const Json&)> accepts;
};

Rule boolean_rule() {
  return {"true or false", [](const Json& value) { return value.is_boolean(); }};
}

Rule number_rule(Range range, bool whole) {
  const std::string limits =
      std::isinf(range.high) ? fmt::format("≥ {}", range.low) : fmt::format("from {} to {}", range.low, range.high);
  return {fmt::format("{} {}", whole ? "an integer" : "a number", limits), [=](const Json& value) {
            if (!value.is_number()) return false;
            const double number = value;
            if (whole && (number != std::floor(number) || std::abs(number) > std::numeric_limits<int>::max()))
              return false;
            return number >= range.low && number <= range.high;
          }};
}

template <class T>
Setting bind_field(std::string key, T& field, Rule rule, std::string help) {
  return {std::move(key),          std::move(help),
          std::move(rule.text),    [&field] { return Json(field); },
          std::move(rule.accepts), [&field](const Json& value) { field = value.get<T>(); }};
}

template <class T>
Setting bind_field(std::string key, std::optional<T>& field, Rule rule, std::string help) {
  return {std::move(key),
          std::move(help),
          rule.text + ", or auto",
          [&field] { return field ? Json(*field) : Json("auto"); },
          [accepts = std::move(rule.accepts)](const Json& value) { return value == "auto" || accepts(value); },
          [&field](const Json& value) { field = value == "auto" ? std::nullopt : std::optional<T>{value.get<T>()}; }};
}

}  // namespace

void SettingTable::add(std::string key, bool& field, std::string help) {
  add(bind_field(std::move(key), field, boolean_rule(), std::move(help)));
}

void SettingTable::add(std::string key, std::optional<bool>& field, std::string help) {
  add(bind_field(std::move(key), field, boolean_rule(), std::move(help)));
}

void SettingTable::add(std::string key, int& field, Range range, std::string help) {
  add(bind_field(std::move(key), field, number_rule(range, true), std::move(help)));
}

void SettingTable::add(std::string key, std::optional<int>& field, Range range, std::string help) {
  add(bind_field(std::move(key), field, number_rule(range, true), std::move(help)));
}

void SettingTable::add(std::string key, double& field, Range range, std::string help) {
  add(bind_field(std::move(key), field, number_rule(range, false), std::move(help)));
}

void SettingTable::add(std::string key, std::optional<double>& field, Range range, std::string help) {
  add(bind_field(std::move(key), field, number_rule(range, false), std::move(help)));
}

void SettingTable::add(std::string key, std::string& field, const std::vector<std::string>& choices, std::string help) {
  Rule rule{choices.empty() ? "text" : fmt::format("one of {}", fmt::join(choices, ", ")), [=](const Json& value) {
              return value.is_string() && (choices.empty() || std::ranges::count(choices, value.get<std::string>()));
            }};
  add(bind_field(std::move(key), field, std::move(rule), std::move(help)));
}

void SettingTable::add(Setting setting) { settings_.push_back(std::move(setting)); }

const Setting* SettingTable::find(const std::string& key) const {
  const auto found = std::ranges::find(settings_, key, &Setting::key);
  return found == settings_.end() ? nullptr : &*found;
}

void SettingTable::set(const std::string& key, const Json& value) const {
  const Setting* setting = find(key);
  if (!setting) {
    std::vector<std::string> keys;
    std::vector<std::string> same_ending;
    for (const auto& other : settings_) (other.key.ends_with("." + key) ? same_ending : keys).push_back(other.key);
    reject("unknown setting '{}'; did you mean '{}'?", printable(key),
           nearest_word(key, same_ending.empty() ? keys : same_ending));
  }
  if (!setting->accepts(value)) reject("{} is {}; it must be {}", key, to_text(value), setting->rule);
  setting->set(value);
}

void SettingTable::assign(const std::string& assignment) const {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) reject("'{}' must have the form key=value", printable(assignment));
  const std::string key = assignment.substr(0, equals);
  const std::string text = assignment.substr(equals + 1);
  const Setting* setting = find(key);
  if (setting && setting->accepts(text)) return set(key, text);
  // Python's spelling of the booleans is what users of other YOLO tools type.
  std::string literal = text;
  if (text == "True") literal = "true";
  if (text == "False") literal = "false";
  set(key, Json::accept(literal) ? parse_json(literal, key) : Json(text));
}

void SettingTable::apply_below(const std::string& prefix, const Json& values) const {
  for (const auto& [name, value] : values.items()) {
    const std::string key = prefix + name;
    if (value.is_object() && !find(key))
      apply_below(key + ".", value);
    else
      set(key, value);
  }
}

void SettingTable::apply(const Json& values, std::string_view origin) const {
  if (!values.is_object()) reject("{}: settings must be a JSON object", origin);
  with_origin(origin, [&] { apply_below("", values); });
}

void SettingTable::check() const {
  for (const auto& setting : settings_) set(setting.key, setting.get());
}

Json SettingTable::values() const {
  Json result = Json::object();
  for (const auto& setting : settings_) {
    std::string path = "/" + setting.key;
    std::ranges::replace(path, '.', '/');
    result[Json::json_pointer(path)] = setting.get();
  }
  return result;
}

}  // namespace floret
