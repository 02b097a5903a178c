#include "dataset/labels.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "core/limits.hpp"
#include "dataset/label_forms.hpp"
#include "formats/tokens.hpp"

namespace floret::dataset {
namespace {

/// Commas separate the values only if nothing else does; otherwise they are decimal commas.
std::vector<std::string_view> row_words(std::string_view row) {
  if (row.find(';') != std::string_view::npos) return formats::fields_of(row, ";");
  std::vector<std::string_view> words = formats::fields_of(row, ",");
  const auto has_blank = [](std::string_view word) { return word.find_first_of(" \t") != std::string_view::npos; };
  if (std::ranges::none_of(words, has_blank)) return words;
  words = formats::fields_of(row, " \t");
  std::erase(words, std::string_view{});
  return words;
}

RowValues parse_row(const std::vector<std::string_view>& words, std::optional<int> classes) {
  RowValues values;
  for (const std::string_view word : words) {
    const std::optional<double> value = formats::decimal_number(word);
    if (!value) reject("{} is not a finite number; a row is: class cx cy w h", formats::excerpt(word));
    values.push_back(*value);
  }
  const std::size_t count = values.size();
  const bool is_box = count == 5 || count == 6;  // the sixth is a score
  const bool is_polygon = count > 6 && count % 2 == 1;
  if (!is_box && !is_polygon)
    reject("{} values; a row is: class cx cy w h, or a class and three or more x y points", count);

  const int class_count = classes.value_or(limits::classes);
  if (values[0] != std::floor(values[0])) reject("class {} is not a whole number", values[0]);
  if (values[0] < 0 || values[0] >= class_count)
    reject("class {} is out of range; classes run from 0 to {}", values[0], class_count - 1);

  if (count == 6 && (values[5] < 0 || values[5] > 1))
    reject("the sixth value, {}, is not a score from 0 to 1", values[5]);
  for (std::size_t i = 1; i < count; ++i)
    if (std::abs(values[i]) > farthest_fraction)
      reject("{} looks like pixels; coordinates must be fractions of the image", values[i]);
  return values;
}

}  // namespace

StatedBox grown_to_hold(StatedBox box, double x, double y) {
  box.x1 = std::min(box.x1, x);
  box.y1 = std::min(box.y1, y);
  box.x2 = std::max(box.x2, x);
  box.y2 = std::max(box.y2, y);
  return box;
}

ImageLabels admit_boxes(const std::vector<StatedBox>& boxes, const fs::path& file, Problems problems) {
  constexpr double rounding = 1e-5;  // six printed decimals can put a box that touches the border just past it
  ImageLabels result{.problems = std::move(problems)};
  if (boxes.size() > limits::boxes_per_image) {
    result.problems.error(file, 0, fmt::format("more than {} boxes in one image", limits::boxes_per_image));
    return result;
  }
  std::set<std::tuple<int, double, double, double, double>> seen;
  const auto inside = [](double value) { return static_cast<float>(std::clamp(value, 0.0, 1.0)); };
  for (const auto& [x1, y1, x2, y2, class_id, line] : boxes) {
    const Box box{inside(x1), inside(y1), inside(x2), inside(y2)};
    if (x2 < x1 || y2 < y1) {
      result.problems.error(file, line, "the box has a negative width or height");
    } else if (std::max(x1, y1) > 1 + rounding || std::min(x2, y2) < -rounding) {
      result.problems.error(file, line, "the box lies outside the image");
    } else if (box.width() <= 0 || box.height() <= 0) {
      result.problems.warn(file, line, "left out a box of zero width or height");
    } else if (!seen.emplace(class_id, x1, y1, x2, y2).second) {
      result.problems.warn(file, line, "left out a box that repeats an earlier one");
    } else {
      result.clipped += std::min(x1, y1) < -rounding || std::max(x2, y2) > 1 + rounding;
      result.labels.push_back({box, class_id});
    }
  }
  return result;
}

ImageLabels parse_labels(std::string_view text, const fs::path& file, std::optional<int> classes) {
  std::vector<RowValues> rows;
  std::vector<StatedBox> boxes;
  Problems problems;
  int line = 0;
  for (const std::string_view row : formats::lines_of(text)) {
    ++line;
    const std::string spaced = formats::with_plain_spaces(row);
    const std::vector<std::string_view> words = row_words(formats::without_blanks(spaced));
    if (words.empty() || words[0].starts_with('#')) continue;
    if (problems.attempt(file, line, [&] { rows.push_back(parse_row(words, classes)); })) {
      boxes.push_back(box_of_row(rows.back()));
      boxes.back().line = line;
    }
    if (std::max(boxes.size(), problems.all().size()) > limits::boxes_per_image) break;
  }
  if (are_keypoint_rows(rows)) {
    problems.error(file, boxes[0].line,
                   "these rows look like boxes followed by keypoints, not like polygons; keep each row's first five "
                   "values, which are class cx cy w h");
    boxes.clear();
  }
  return admit_boxes(boxes, file, std::move(problems));
}

std::string format_labels(const std::vector<Label>& labels) {
  std::string text;
  for (const auto& [box, class_id] : labels)
    text += fmt::format("{} {:.8f} {:.8f} {:.8f} {:.8f}\n", class_id, (double{box.x1} + box.x2) / 2,
                        (double{box.y1} + box.y2) / 2, double{box.x2} - box.x1, double{box.y2} - box.y1);
  return text;
}

}  // namespace floret::dataset
