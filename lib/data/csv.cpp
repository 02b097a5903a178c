#include "data/csv.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

char csv_separator(const std::vector<std::string_view>& lines) {
  bool is_quoted = false;
  for (const std::string_view line : lines)
    for (const char c : without_blanks(line)) {
      if (c == '"') is_quoted = !is_quoted;
      if (!is_quoted && (c == '\t' || c == ';' || c == ',')) return c;
    }
  return ',';
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  std::ranges::replace_if(lines, [](std::string_view line) { return line.starts_with('#'); }, "");
  const char separator = csv_separator(lines);
  if (!lines.empty() && lines[0].starts_with("sep=")) lines[0] = {};  // Excel's hint

  std::vector<CsvRow> rows;
  CsvRow row;
  std::string field;
  bool is_quoted = false;
  const auto end_field = [&] { row.fields.emplace_back(without_blanks(std::exchange(field, {}))); };
  for (std::size_t number = 0; number < lines.size(); ++number) {
    const std::string_view line = lines[number];
    if (!is_quoted) row = {static_cast<int>(number) + 1, {}};
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (is_quoted && line.substr(i).starts_with("\"\""))
        field += line[i++];
      else if (line[i] == '"' && (is_quoted || without_blanks(field).empty()))
        is_quoted = !is_quoted;
      else if (line[i] == separator && !is_quoted)
        end_field();
      else
        field += line[i];
    }
    if (is_quoted) {
      field += ' ';
      continue;
    }
    end_field();
    while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
    if (!row.fields.empty()) rows.push_back(row);
  }
  if (is_quoted) reject("line {}: a quote is never closed", row.line);
  return rows;
}

std::string csv_text(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

}  // namespace floret
