#include "stereo/point_pairs.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/tokens.hpp"

namespace floret {
namespace {

constexpr std::array<std::string_view, 7> pair_columns{"camera_x_mm", "camera_y_mm", "camera_z_mm", "arm_x_mm",
                                                       "arm_y_mm",    "arm_z_mm",    "rail_pulses"};

struct TableRow {
  int line;
  std::vector<std::string> cells;
};

std::vector<TableRow> split_table(std::string_view text, char separator) {
  std::vector<TableRow> rows{{1, {""}}};
  bool quoted = false;
  int line = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    std::vector<std::string>& cells = rows.back().cells;
    const bool ends_line = c == '\n' || (c == '\r' && !text.substr(i).starts_with("\r\n"));
    line += ends_line;
    if (c == '"' && (quoted || without_blanks(cells.back()).empty() || text[i - 1] == '"'))
      quoted = !quoted;
    else if (ends_line && !quoted)
      rows.push_back({line, {""}});
    else if (c != separator || quoted)
      cells.back() += c;
    else if (c != ' ' || !cells.back().empty())
      cells.emplace_back();
  }
  for (TableRow& row : rows)
    for (std::string& cell : row.cells) cell = std::string(without_blanks(cell));
  std::erase_if(rows, [](const TableRow& row) {
    // "#N/A" is a spreadsheet's error, not a comment.
    return row.cells[0] == "#" || row.cells[0].starts_with("# ") || std::ranges::all_of(row.cells, &std::string::empty);
  });
  return rows;
}

/// "Camera X (mm)" and "camera_x" are both "camerax".
std::string column_key(std::string_view heading) {
  std::string key = ascii_lower(std::string(heading));
  std::erase_if(key, [](char c) { return c < 'a' || c > 'z'; });
  return key.ends_with("mm") ? key.substr(0, key.size() - 2) : key;
}

std::size_t find_column(const TableRow& header, std::string_view name) {
  return std::ranges::find(header.cells, column_key(name), column_key) - header.cells.begin();
}

PointPair parse_pair(const TableRow& header, const TableRow& row, const std::string& origin) {
  const std::string where = fmt::format("{}:{}", origin, row.line);
  for (std::size_t i = header.cells.size(); i < row.cells.size(); ++i)
    if (!row.cells[i].empty()) reject("{}: there are more values than headings", where);
  std::array<double, pair_columns.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t column = find_column(header, pair_columns.at(i));
    const bool is_pulses = i + 1 == values.size();
    if (column == header.cells.size() && is_pulses) continue;
    if (column == header.cells.size()) reject("{}: the column {} is missing", origin, pair_columns.at(i));
    const std::string cell = column < row.cells.size() ? row.cells[column] : "";
    const auto value = decimal_number(cell);
    // Three digits after a point, in a count, mark thousands.
    if (!value || std::abs(*value) > 1e9 ||
        (is_pulses &&
         (*value != std::floor(*value) || (cell.size() > 4 && cell.find_last_of(".,") == cell.size() - 4))))
      reject("{}: {} is '{}'; it must be a {}, with no unit or thousands separator", where, pair_columns.at(i),
             printable(cell), is_pulses ? "whole number" : "number");
    values.at(i) = *value;
  }
  return {cv::Vec3d(&values[0]), cv::Vec3d(&values[3]), std::lround(values[6]), where};
}

}  // namespace

std::vector<PointPair> parse_point_pairs(std::string_view text, const std::string& origin) {
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    const std::vector<TableRow> rows = split_table(text, separator);
    const auto header = std::ranges::find_if(
        rows, [](const TableRow& row) { return find_column(row, pair_columns[0]) < row.cells.size(); });
    if (header == rows.end()) continue;
    std::vector<PointPair> pairs;
    for (auto row = header + 1; row != rows.end(); ++row)
      if (row->cells != header->cells) pairs.push_back(parse_pair(*header, *row, origin));
    return pairs;
  }
  reject("{}: no row has the headings camera_x_mm, camera_y_mm, camera_z_mm, arm_x_mm, arm_y_mm, arm_z_mm", origin);
}

}  // namespace floret
