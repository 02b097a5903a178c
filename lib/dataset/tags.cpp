#include "dataset/tags.hpp"

#include <span>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "dataset/image_finder.hpp"
#include "dataset/sample_index.hpp"
#include "formats/csv.hpp"
#include "formats/paths.hpp"
#include "formats/tokens.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {

bool is_image_title(const std::string& title) {
  return std::ranges::count(std::array{"image", "file", "filename", "file_name"}, formats::ascii_lower(title)) != 0;
}

/// Titles may stand above the header: alone in their rows, or over groups of columns.
std::size_t rows_above_header(const std::vector<formats::CsvRow>& rows) {
  const auto has_columns = [](const formats::CsvRow& row) { return row.fields.size() > 1; };
  const std::size_t first = std::ranges::find_if(rows, has_columns) - rows.begin();
  const auto titles_images = [&](std::size_t row) {
    return row < rows.size() && std::ranges::any_of(rows[row].fields, is_image_title);
  };
  const bool next_is_header = !titles_images(first) && titles_images(first + 1) &&
                              std::ranges::none_of(rows[first + 1].fields, image::is_image_file);
  return next_is_header ? first + 1 : first;
}

std::size_t image_column(const std::vector<std::string>& header) {
  const auto found = std::ranges::find_if(header, is_image_title);
  return found == header.end() ? 0 : found - header.begin();
}

/// Each image's row, or null.
std::vector<const formats::CsvRow*> rows_by_image(const std::vector<formats::CsvRow>& rows, std::size_t column,
                                                  const std::vector<Sample>& samples) {
  const SampleIndex index(samples);
  const auto split_of = [](const fs::path& image) { return split_in_path(image.parent_path()); };
  std::vector<const formats::CsvRow*> result(samples.size());
  for (const formats::CsvRow& row : std::span(rows).subspan(1)) {
    with_origin(fmt::format("line {}", row.line), [&] {
      if (row.fields.size() > rows[0].fields.size())
        reject("{} fields, but the header has {}", row.fields.size(), rows[0].fields.size());
      const std::string& name = row.fields[column];
      const std::optional<std::size_t> image = name.empty() ? std::nullopt : index.find(name);
      if (!image) return;
      const std::string written = split_of(formats::written_path(name));
      const std::string actual = split_of(samples[*image].image);
      if (!written.empty() && !actual.empty() && written != actual) return;  // a namesake in another split
      if (result[*image] && result[*image]->fields != row.fields)
        reject("{} has other tags in line {}", formats::excerpt(name), result[*image]->line);
      result[*image] = &row;
    });
  }
  return result;
}

std::vector<TagGroup> group_by_tags(std::vector<formats::CsvRow> rows, const std::vector<Sample>& samples) {
  rows.erase(rows.begin(), rows.begin() + rows_above_header(rows));
  if (rows.empty() || image::is_image_file(rows[0].fields[0]) || SampleIndex(samples).find(rows[0].fields[0]))
    reject("it must start with a header of two columns or more, such as image,weather");
  const std::vector<std::string> header = rows[0].fields;
  for (formats::CsvRow& row : rows) row.fields.resize(std::max(row.fields.size(), header.size()));
  const std::size_t names = image_column(header);
  const std::vector<const formats::CsvRow*> tagged = rows_by_image(rows, names, samples);
  const std::size_t untagged = std::ranges::count(tagged, nullptr);
  if (untagged == samples.size()) reject("its column {} names no image of this split", formats::excerpt(header[names]));
  if (untagged > 0) log_warning(fmt::format("{} of {} images have no row of tags", untagged, samples.size()));

  std::vector<TagGroup> groups;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (column == names || header[column].empty()) continue;
    std::map<std::string, std::size_t> places;
    for (std::size_t image = 0; image < tagged.size(); ++image) {
      const std::string value = tagged[image] ? tagged[image]->fields[column] : "";
      const auto [place, is_new] = places.emplace(formats::ascii_lower(value), groups.size());
      if (is_new) groups.push_back({header[column], value, {}});
      groups[place->second].images.push_back(image);
    }
  }
  return groups;
}

}  // namespace

std::vector<TagGroup> read_tags(const fs::path& file, const std::vector<Sample>& samples) {
  const std::string text = read_text(file);
  if (!is_utf8(text))
    reject("{}: the table is not UTF-8, and does not say which code page it is in; save it as \"CSV UTF-8\"",
           file.string());
  return with_origin(file.string(),
                     [&] { return group_by_tags(formats::parse_csv(formats::with_plain_spaces(text)), samples); });
}

}  // namespace floret::dataset
