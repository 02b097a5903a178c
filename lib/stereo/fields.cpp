#include "stereo/fields.hpp"

#include <fmt/ranges.h>
#include <opencv2/core.hpp>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/tokens.hpp"

namespace floret::stereo {
namespace {

constexpr std::size_t most_values = 16;  // No matrix that is read has more; longer lists are other programs' notes.

std::string folded_key(std::string_view key) { return formats::ascii_lower(std::string(key)); }

std::string unquoted(std::string_view word) {
  return std::string(word.size() > 1 && word.starts_with('"') && word.ends_with('"') ? word.substr(1, word.size() - 2)
                                                                                     : word);
}

std::vector<std::string> yaml_words(const YAML::Node& node, int depth = 0) {
  if (node.IsScalar()) return {node.Scalar()};
  if (depth > 2) return {};
  if (node.IsMap()) return node["data"] ? yaml_words(node["data"], depth + 1) : std::vector<std::string>{};
  std::vector<std::string> words;
  if (node.size() > most_values) return words;
  for (const YAML::Node& item : node)
    for (std::string& word : yaml_words(item, depth + 1)) words.push_back(std::move(word));
  return words;
}

std::vector<std::string> xml_words(const cv::FileNode& node) {
  if (node.isString()) return {node.string()};
  if (node.isInt() || node.isReal()) return {fmt::to_string(node.real())};
  if (node.isMap()) return xml_words(node["data"]);
  std::vector<std::string> words;
  for (const cv::FileNode& item : node) words.push_back(item.isString() ? item.string() : fmt::to_string(item.real()));
  return words;
}

}  // namespace

CalibrationFields::CalibrationFields(const CalibrationText& file) : origin_(file.name) {
  std::string_view start = formats::without_blanks(file.text);
  while (start.starts_with('#') || start.starts_with(';'))
    start = formats::without_blanks(start.substr(std::min(start.size(), start.find_first_of("\r\n"))));
  if (start.empty()) reject("{}: the file is empty", origin_);
  if (start.starts_with('['))
    read_ini(file.text);
  else if (start.starts_with('<'))
    read_xml(std::string(start));
  else
    read_yaml(fmt::to_string(fmt::join(formats::lines_of(file.text), "\n")));
}

CalibrationFields::CalibrationFields(const Json& object, std::string origin) : origin_(std::move(origin)) {
  read_yaml(to_text(object));
}

void CalibrationFields::read_ini(const std::string& text) {
  std::string section;
  int number = 0;
  for (const std::string_view whole_line : formats::lines_of(text)) {
    ++number;
    const std::string_view line = formats::without_blanks(whole_line.substr(0, whole_line.find_first_of("#;")));
    const std::size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']'))
      section = formats::without_blanks(line.substr(1, line.size() - 2));
    else if (equals != std::string_view::npos)
      add(fmt::format("{}.{}", section, formats::without_blanks(line.substr(0, equals))),
          {unquoted(formats::without_blanks(line.substr(equals + 1)))});
    else if (!line.empty())
      reject("{}:{}: {} is neither [SECTION] nor key=value", origin_, number, formats::excerpt(line));
  }
}

void CalibrationFields::read_yaml(const std::string& text) {
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap()) reject("{}: not a ZED, ROS or OpenCV calibration file", origin_);
    for (const auto& entry : root) add(entry.first.Scalar(), yaml_words(entry.second));
  } catch (const YAML::Exception& error) {
    reject("{}:{}: not valid YAML: {}", origin_, error.mark.line + 1, printable(error.msg));
  }
}

void CalibrationFields::read_xml(const std::string& text) {
  // OpenCV's parser recurses without a limit, and reads past the end of a text that stops inside a tag.
  constexpr int most_tags = 2000;
  if (std::ranges::count(text, '<') > most_tags || text.find('\0') != std::string::npos ||
      !text.ends_with("</opencv_storage>"))
    reject("{}: not a complete OpenCV calibration file", origin_);
  try {
    const cv::FileStorage storage(text, cv::FileStorage::READ | cv::FileStorage::MEMORY);
    for (const cv::FileNode& node : storage.root()) add(node.name(), xml_words(node));
  } catch (const cv::Exception& error) {
    reject("{}: not valid OpenCV XML: {} {}", origin_, printable(error.err), printable(error.func));
  }
}

void CalibrationFields::add(std::string_view key, const std::vector<std::string>& words) {
  const auto [entry, is_new] = words_.try_emplace(folded_key(key), words);
  if (!is_new && entry->second != words)
    reject("{}: {} is given twice, with different values", origin_, printable(key));
}

void CalibrationFields::merge(const CalibrationFields& other) {
  origin_ += " and " + other.origin_;
  for (const auto& [key, words] : other.words_) add(key, words);
}

bool CalibrationFields::has(std::string_view key) const { return words_.contains(folded_key(key)); }

std::string CalibrationFields::text(std::string_view key, std::string_view fallback) const {
  const auto found = words_.find(folded_key(key));
  return std::string(found == words_.end() || found->second.empty() ? fallback : found->second.front());
}

std::vector<double> CalibrationFields::numbers(std::string_view key) const {
  if (!has(key)) reject("{}: the key {} is missing", origin_, key);
  std::vector<double> values;
  for (const std::string& word : words_.at(folded_key(key))) {
    const auto value = formats::decimal_number(word);
    if (!value) reject("{}: {} holds '{}'; it must be a number such as 0.25", origin_, key, printable(word));
    values.push_back(*value);
  }
  return values;
}

std::vector<double> CalibrationFields::exactly(std::string_view key, std::size_t count) const {
  std::vector<double> values = numbers(key);
  if (values.size() != count) reject("{}: {} has {} values; it must have {}", origin_, key, values.size(), count);
  return values;
}

}  // namespace floret::stereo
