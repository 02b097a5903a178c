#include "formats/csv.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "formats/tokens.hpp"

namespace floret::formats {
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

/// Adds a line's characters to the row's last field, and starts a new field at each separator.
void add_line(std::string_view line, char separator, CsvRow& row) {
  for (std::size_t i = 0; i < line.size(); ++i) {
    std::string& field = row.fields.back();
    if (row.has_open_quote && line.substr(i).starts_with("\"\"")) {
      field += '"';
      ++i;
    } else if (line[i] == '"' && (row.has_open_quote || without_blanks(field).empty())) {
      row.has_open_quote = !row.has_open_quote;
    } else if (line[i] != separator || row.has_open_quote) {
      field += line[i];
    } else if (separator != ' ' || !field.empty()) {
      row.fields.emplace_back();
    }
  }
}

}  // namespace

std::vector<CsvRow> split_csv(const std::vector<std::string_view>& lines, char separator) {
  std::vector<CsvRow> rows;
  for (std::size_t number = 0; number < lines.size(); ++number) {
    if (!rows.empty() && rows.back().has_open_quote)
      rows.back().fields.back() += ' ';
    else
      rows.push_back({static_cast<int>(number) + 1, {""}});
    add_line(lines[number], separator, rows.back());
  }
  for (CsvRow& row : rows)
    for (std::string& field : row.fields) field = std::string(without_blanks(field));
  std::erase_if(rows, [](const CsvRow& row) {
    return !row.has_open_quote && std::ranges::all_of(row.fields, &std::string::empty);
  });
  return rows;
}

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  std::ranges::replace_if(lines, [](std::string_view line) { return line.starts_with('#'); }, "");
  const char separator = csv_separator(lines);
  if (!lines.empty() && lines[0].starts_with("sep=")) lines[0] = {};  // Excel's hint

  std::vector<CsvRow> rows = split_csv(lines, separator);
  for (CsvRow& row : rows) {
    if (row.has_open_quote) reject("line {}: a quote is never closed", row.line);
    while (row.fields.back().empty()) row.fields.pop_back();
  }
  return rows;
}

std::string csv_text(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

}  // namespace floret::formats
