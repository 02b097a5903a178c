#include "robot/truth.hpp"

#include "core/error.hpp"
#include "stereo/rig_file.hpp"

namespace floret::robot {
namespace {

constexpr int truth_version = 1;

TrueFlower parse_flower(const Json& entry, const std::string& where, std::size_t stops) {
  const cv::Vec3d arm_mm = json_point(entry, "arm_mm", where);
  TrueFlower flower{entry.value("cycle", 0), entry.value("class", -1), arm_mm};
  for (const Json& view : entry.value("views", Json::array()))
    flower.views.push_back({json_point(view, "arm_mm", where), view.value("visible", 1.0)});
  if (!flower.views.empty() && flower.views.size() != stops)
    reject("{} has {} views, but the rig has {} stops", where, flower.views.size(), stops);
  return flower;
}

}  // namespace

cv::Vec3d json_point(const Json& entry, const char* key, const std::string& where) {
  const auto values = entry.contains(key) ? stereo::json_numbers(entry[key], 3) : std::nullopt;
  if (!values) reject("{} needs {} as [x, y, z]", where, key);
  return cv::Vec3d(values->data());
}

Truth parse_truth(const Json& file, const std::string& origin, std::size_t stops) {
  try {
    if (file.is_object() && file.value("format_version", truth_version) != truth_version)
      reject("{}: format_version is {}; this floret reads {}", origin, to_text(file["format_version"]), truth_version);
    Truth truth{file.is_object() && file.value("synthetic", false)};
    for (const Json& entry : file.is_array() ? file : file.at("flowers"))
      truth.flowers.push_back(
          parse_flower(entry, fmt::format("{}: flower {}", origin, truth.flowers.size() + 1), stops));
    return truth;
  } catch (const Json::exception& error) {
    reject("{}: not a list of true positions: {}", origin, error.what());
  }
}

Json to_json(const Truth& truth) {
  Json flowers = Json::array();
  for (const TrueFlower& flower : truth.flowers) {
    Json views = Json::array();
    for (const TrueView& view : flower.views)
      views.push_back({{"arm_mm", stereo::to_json(view.arm_mm)}, {"visible", view.visible}});
    flowers.push_back({{"cycle", flower.cycle},
                       {"class", flower.class_id},
                       {"arm_mm", stereo::to_json(flower.arm_mm)},
                       {"views", views}});
  }
  return {{"format_version", truth_version}, {"synthetic", truth.synthetic}, {"flowers", flowers}};
}

}  // namespace floret::robot
