#include "core/json.hpp"

#include "core/error.hpp"

namespace floret::inline core {

namespace {

/// Follows a text's brackets without building its value, which takes some 80 bytes for each of them. The parser's own
/// callback could do this in the same pass, but takes quadratic time over a list of objects.
class DepthCheck : public nlohmann::json_sax<Json> {
 public:
  /// Copying and printing a value recurse, so a much deeper one would overflow the stack.
  static constexpr int max_depth = 64;

  bool is_too_deep() const { return depth_ > max_depth; }

  bool start_object(std::size_t) override { return step(1); }
  bool end_object() override { return step(-1); }
  bool start_array(std::size_t) override { return step(1); }
  bool end_array() override { return step(-1); }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override { return false; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }

 private:
  bool step(int change) {
    depth_ += change;
    return !is_too_deep();
  }

  int depth_ = 0;
};

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  constexpr bool allow_comments = true;
  DepthCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, /*strict=*/true, allow_comments);
  if (check.is_too_deep()) reject("{}: JSON is nested more than {} deep", origin, DepthCheck::max_depth);
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, allow_comments);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    reject("{}: not valid JSON: {}", origin, what.substr(what.find(']') + 2));
  }
}

Json read_json(const fs::path& file, std::uint64_t max_bytes) {
  return parse_json(read_text(file, max_bytes), file.string());
}

void require_version(const Json& value, int newest, std::string_view origin) {
  if (!value.contains("format_version")) reject("{} has no format version", origin);
  if (value["format_version"] > newest)
    reject("{} has format version {}, and this floret reads up to {}; update floret", origin,
           to_text(value["format_version"]), newest);
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace floret::inline core
