#include "stereo/point_pairs.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/csv.hpp"
#include "formats/tokens.hpp"

namespace floret::stereo {
namespace {

constexpr std::array<std::string_view, 7> pair_columns{"camera_x_mm", "camera_y_mm", "camera_z_mm", "arm_x_mm",
                                                       "arm_y_mm",    "arm_z_mm",    "rail_pulses"};

/// Beyond any robot, in mm or in pulses.
constexpr double largest_value = 1e9;

std::vector<formats::CsvRow> rows_without_comments(std::string_view text, char separator) {
  std::vector<formats::CsvRow> rows = formats::split_csv(formats::lines_of(text), separator);
  // "#N/A" is a spreadsheet's error, not a comment.
  std::erase_if(rows, [](const formats::CsvRow& row) {
    return !row.has_open_quote && (row.fields[0] == "#" || row.fields[0].starts_with("# "));
  });
  return rows;
}

/// "Camera X (mm)" and "camera_x" are both "camerax".
std::string column_key(std::string_view heading) {
  std::string key = formats::ascii_lower(std::string(heading));
  std::erase_if(key, [](char c) { return c < 'a' || c > 'z'; });
  return key.ends_with("mm") ? key.substr(0, key.size() - 2) : key;
}

std::size_t find_column(const formats::CsvRow& header, std::string_view name) {
  return std::ranges::find(header.fields, column_key(name), column_key) - header.fields.begin();
}

PointPair parse_pair(const formats::CsvRow& header, const formats::CsvRow& row, const std::string& origin) {
  const std::string where = fmt::format("{}:{}", origin, row.line);
  if (row.has_open_quote) reject("{}: a quote is never closed", where);
  for (std::size_t i = header.fields.size(); i < row.fields.size(); ++i)
    if (!row.fields[i].empty()) reject("{}: there are more values than headings", where);
  std::array<double, pair_columns.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t column = find_column(header, pair_columns.at(i));
    const bool is_pulses = i + 1 == values.size();
    if (column == header.fields.size() && is_pulses) continue;
    if (column == header.fields.size()) reject("{}: the column {} is missing", origin, pair_columns.at(i));
    const std::string cell = column < row.fields.size() ? row.fields[column] : "";
    const auto value = formats::decimal_number(cell);
    // Three digits after a point, in a count, mark thousands.
    const bool has_thousands = cell.size() > 4 && cell.find_last_of(".,") == cell.size() - 4;
    const bool is_count = value && *value == std::floor(*value) && !has_thousands;
    if (!value || std::abs(*value) > largest_value || (is_pulses && !is_count))
      reject("{}: {} is '{}'; it must be a {}, with no unit or thousands separator", where, pair_columns.at(i),
             printable(cell), is_pulses ? "whole number" : "number");
    values.at(i) = *value;
  }
  return {cv::Vec3d(&values[0]), cv::Vec3d(&values[3]), std::lround(values[6]), where};
}

}  // namespace

std::vector<PointPair> parse_point_pairs(std::string_view text, const std::string& origin) {
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    const std::vector<formats::CsvRow> rows = rows_without_comments(text, separator);
    const auto header = std::ranges::find_if(
        rows, [](const formats::CsvRow& row) { return find_column(row, pair_columns[0]) < row.fields.size(); });
    if (header == rows.end()) continue;
    std::vector<PointPair> pairs;
    for (auto row = header + 1; row != rows.end(); ++row)
      if (row->fields != header->fields) pairs.push_back(parse_pair(*header, *row, origin));
    return pairs;
  }
  reject("{}: no row has the headings camera_x_mm, camera_y_mm, camera_z_mm, arm_x_mm, arm_y_mm, arm_z_mm", origin);
}

}  // namespace floret::stereo
