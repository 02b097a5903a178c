#include "core/json.hpp"

#include "core/error.hpp"

namespace floret {

namespace {

/// Iterative, unlike the copying and printing that a deeper value would overflow the stack in.
bool is_nested_beyond(const Json& root, int limit) {
  std::vector<std::pair<const Json*, int>> open{{&root, 0}};
  while (!open.empty()) {
    const auto [value, depth] = open.back();
    open.pop_back();
    if (depth > limit) return true;
    if (!value->is_structured()) continue;
    for (const Json& child : *value) open.emplace_back(&child, depth + 1);
  }
  return false;
}

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  constexpr int max_depth = 64;
  try {
    Json value = Json::parse(text, nullptr, true, true);
    if (is_nested_beyond(value, max_depth)) reject("{}: JSON is nested more than {} deep", origin, max_depth);
    return value;
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    reject("{}: not valid JSON: {}", origin, what.substr(what.find(']') + 2));
  }
}

Json read_json(const fs::path& file) { return parse_json(read_text(file), file.string()); }

void require_version(const Json& value, int newest, std::string_view origin) {
  if (!value.contains("format_version")) reject("{} has no format version", origin);
  if (value["format_version"] > newest)
    reject("{} has format version {}, and this floret reads up to {}; update floret", origin,
           to_text(value["format_version"]), newest);
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace floret
