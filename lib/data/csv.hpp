#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace floret {

struct CsvRow {
  int line = 0;  ///< Where it starts, from 1
  std::vector<std::string> fields;
};

/// A table as a spreadsheet saves it or a person types it: parted by tabs, semicolons or commas, whichever its first
/// row has, with or without quotes. Blanks round a field, empty fields at a row's end and empty rows are left out.
std::vector<CsvRow> parse_csv(std::string_view text);

/// `text` as one field that a spreadsheet shows as text: it is quoted, and what could start a formula follows a '.
std::string csv_text(std::string_view text);

}  // namespace floret
