#include "stereo/boxes_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "formats/tokens.hpp"
#include "stereo/rig_file.hpp"

namespace floret::stereo {
namespace {

Detection parse_detection(const Json& entry, const std::string& where) {
  const auto corners = json_numbers(entry.contains("box") ? entry["box"] : entry, 4);
  if (!corners || std::ranges::any_of(*corners, [](double value) { return std::abs(value) > 1e6; }))
    reject("{}: it must be {{\"box\": [x1, y1, x2, y2]}}, in pixels", where);
  const cv::Vec4f box = cv::Vec4d(corners->data());
  Detection detection{{box[0], box[1], box[2], box[3]}, 1, -1};
  if (detection.box.width() <= 0 || detection.box.height() <= 0)
    reject("{}: x2 and y2 must exceed x1 and y1; a box is two corners, not a corner and a size", where);
  if (std::max(box[2], box[3]) <= 1) reject("{}: the corners are fractions; they must be pixels", where);
  const auto number = [&](const char* key, double high, bool whole) {
    const double value = entry[key].is_number() ? entry[key].get<double>() : -1;
    if (value < 0 || value > high || (whole && value != std::floor(value)))
      reject("{}: {} is {}; it must be a number from 0 to {}", where, key, to_text(entry[key]), high);
    return value;
  };
  if (entry.contains("class")) detection.class_id = static_cast<int>(number("class", 65535, true));
  if (entry.contains("score")) detection.score = static_cast<float>(number("score", 1, false));
  return detection;
}

std::vector<Detection> parse_frame(const Json& frame, const std::string& where) {
  const Json& list = frame.contains("detections") ? frame["detections"] : frame;
  if (!list.is_array()) reject("{}: expected a list of boxes, or an object with one as \"detections\"", where);
  std::vector<Detection> detections;
  for (const Json& entry : list)
    detections.push_back(parse_detection(entry, fmt::format("{}: box {}", where, detections.size() + 1)));
  return detections;
}

}  // namespace

std::vector<std::vector<Detection>> parse_boxes(std::string_view text, const std::string& origin) {
  text = formats::without_blanks(text);
  Json frames = Json::array();
  if (Json::accept(text.substr(0, text.find_first_of("\r\n"))) && text.starts_with('{')) {
    int number = 0;
    for (const std::string_view line : formats::lines_of(text)) {
      ++number;
      if (!formats::without_blanks(line).empty())
        frames.push_back(parse_json(line, fmt::format("{}:{}", origin, number)));
    }
  } else {
    frames = parse_json(text, origin);
    if (!frames.is_array() || frames.empty() || !frames[0].contains("detections")) return {parse_frame(frames, origin)};
  }
  std::vector<std::vector<Detection>> result;
  for (const Json& frame : frames)
    result.push_back(parse_frame(frame, fmt::format("{}: frame {}", origin, result.size() + 1)));
  return result;
}

Json to_json(const Detection& detection) {
  const Box& box = detection.box;
  Json result{{"box", {box.x1, box.y1, box.x2, box.y2}}, {"score", detection.score}};
  if (detection.class_id >= 0) result["class"] = detection.class_id;
  return result;
}

}  // namespace floret::stereo
