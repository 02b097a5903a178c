#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace floret::formats {

struct CsvRow {
  int line = 0;  ///< Where it starts, from 1
  std::vector<std::string> fields;
  bool has_open_quote = false;  ///< Then it runs to the end of the text
};

/// The rows that have a value, with each field unquoted and without blanks round it. A quoted field may span lines. If
/// the separator is a space, several in a row count as one.
std::vector<CsvRow> split_csv(const std::vector<std::string_view>& lines, char separator);

/// A table as a spreadsheet saves it or a person types it: parted by tabs, semicolons or commas, whichever its first
/// row has, with or without quotes. Blanks round a field, empty fields at a row's end and empty rows are left out.
std::vector<CsvRow> parse_csv(std::string_view text);

/// `text` as one field that a spreadsheet shows as text: it is quoted, and what could start a formula follows a '.
std::string csv_text(std::string_view text);

}  // namespace floret::formats
