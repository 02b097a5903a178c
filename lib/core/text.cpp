#include "core/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace floret::inline core {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j)
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
  }
  return row.back();
}

/// Terminal columns, which fmt knows (a Chinese character takes two) but shows only through its padding.
std::size_t display_width(const std::string& text) {
  const std::size_t field = 2 * text.size() + 1;
  return field - (fmt::formatted_size("{:{}}", text, field) - text.size());
}

}  // namespace

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  return std::ranges::min(candidates, {}, [&](const std::string& other) { return edit_distance(word, other); });
}

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) result += c < 0x20 || c == 0x7f ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  return result;
}

bool is_utf8(std::string_view text) {
  try {
    return !nlohmann::json(text).dump().empty();  // JSON's writer validates what it writes
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

std::string format_table(const TextRows& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(printable(row[i])));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format(fmt::runtime(i < text_columns ? "{:<{}}  " : "{:>{}}  "), printable(row[i]), widths[i]);
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("-_./,:=").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

}  // namespace floret::inline core
