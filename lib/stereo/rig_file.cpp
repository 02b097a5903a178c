#include "stereo/rig_file.hpp"

#include <floret/settings.hpp>

#include <algorithm>

#include "core/error.hpp"
#include "stereo/calibration_files.hpp"

namespace floret::stereo {
namespace {

/// Version 1 differs in two defaults: it has no cycle frames, and four distortion coefficients are no fisheye's.
constexpr int rig_version = 2;

template <int Rows, int Columns>
Setting matrix_setting(std::string key, cv::Matx<double, Rows, Columns>& field, std::string help) {
  constexpr int count = Rows * Columns;
  return {std::move(key),
          std::move(help),
          fmt::format("a list of {} numbers", count),
          [&field] { return Json(std::vector<double>(field.val, field.val + count)); },
          [](const Json& value) { return json_numbers(value, count).has_value(); },
          [&field](const Json& value) { std::ranges::copy(*json_numbers(value, count), field.val); }};
}

template <class T>
Setting list_setting(std::string key, std::vector<T>& field, std::string rule, bool (*accepts_item)(const Json&),
                     std::string help) {
  return {std::move(key),
          std::move(help),
          std::move(rule),
          [&field] { return Json(field); },
          [=](const Json& value) { return value.is_array() && std::all_of(value.begin(), value.end(), accepts_item); },
          [&field](const Json& value) { field = value.get<std::vector<T>>(); }};
}

bool is_position(const Json& value) { return value.is_number() && value >= 0; }

bool is_class_id(const Json& value) {
  return is_position(value) && value <= highest_class_id && value == std::floor(value.get<double>());
}

StereoCalibration rig_camera(const Json& camera, const std::string& origin, const fs::path& folder, UnnamedLens lens) {
  if (!camera.is_object()) reject("{}: camera must be an object", origin);
  const CalibrationFields fields(camera, origin + ": camera");
  std::vector<CalibrationFields> parts{fields};
  if (camera.contains("files")) {
    std::vector<fs::path> files;
    for (const Json& name : camera["files"]) {
      if (!name.is_string()) reject("{}: camera.files must be a list of file names", origin);
      files.push_back(folder / name.get<std::string>());
    }
    parts = read_calibration_fields(files);
  } else if (camera.contains("left") && camera.contains("right")) {
    parts = {{camera["left"], origin + ": camera.left"}, {camera["right"], origin + ": camera.right"}};
  }
  StereoCalibration calibration = read_calibration(parts, stated_size(fields), lens);
  read_sigma(fields, calibration);
  return calibration;
}

}  // namespace

std::optional<std::vector<double>> json_numbers(const Json& list, std::size_t count) {
  const auto is_finite = [](const Json& value) { return value.is_number() && std::isfinite(value.get<double>()); };
  if (!list.is_array() || list.size() != count || !std::all_of(list.begin(), list.end(), is_finite))
    return std::nullopt;
  return list.get<std::vector<double>>();
}

SettingTable rig_settings(Rig& rig) {
  SettingTable table;
  table.add("locate.method", rig.locate.method, {"boxes", "dense"}, "match inside each box, or SGBM at its centre");
  table.add("locate.near_mm", rig.locate.near_mm, {1, 1e6}, "the nearest depth of a target");
  table.add("locate.far_mm", rig.locate.far_mm, {1, 1e9}, "the farthest depth of a target");
  table.add("locate.compact_targets", rig.locate.compact_targets, "a target ends at its box, as a flower does");
  table.add("locate.box_sigma_px", rig.locate.box_sigma_px, {0, 100}, "the standard deviation of a box's edge");
  table.add("rail.lead_mm", rig.rail.lead_mm, {0.01, 1000}, "travel for one turn of the screw");
  table.add("rail.steps_per_turn", rig.rail.steps_per_turn, {1, 100000}, "the motor's full steps");
  table.add("rail.microsteps", rig.rail.microsteps, {1, 256}, "pulses for one full step");
  table.add("rail.travel_mm", rig.rail.travel_mm, {0, 1e5}, "from the home switch to the far limit");
  table.add(list_setting("rail.stops_mm", rig.rail.stops_mm, "a list of numbers ≥ 0", is_position,
                         "where a scan takes its frames"));
  table.add("rail.timeout_s", rig.rail.timeout_s, {0.01, 3600}, "the longest wait for one move");
  table.add("rail.settle_s", rig.rail.settle_s, {0, 60}, "the wait between a move and its frame");
  table.add("rail.boot_s", rig.rail.boot_s, {0, 60}, "the longest silence that the controller's bootloader needs");
  table.add(matrix_setting("arm.arm_from_camera", rig.arm.arm_from_camera, "an orthogonal matrix, row by row"));
  table.add(matrix_setting("arm.camera_home_mm", rig.arm.camera_home_mm, "the left camera with the rail at home"));
  table.add(matrix_setting("arm.rail_axis", rig.arm.rail_axis, "the unit vector along which the camera leaves home"));
  table.add(matrix_setting("arm.reach_min_mm", rig.arm.reach_min_mm, "the low corner of the box that the arm reaches"));
  table.add(matrix_setting("arm.reach_max_mm", rig.arm.reach_max_mm, "its high corner"));
  table.add("arm.tolerance_mm", rig.arm.tolerance_mm, {0.001, 1e6}, "the error on one axis at which a pick fails");
  table.add("arm.sigma_mm", rig.arm.sigma_mm, {0, 1e3}, "the hand-eye calibration's error on one axis");
  table.add(list_setting("pick", rig.pick, "a list of class ids from 0 to 254", is_class_id,
                         "the classes to send; empty for all"));
  table.add("can_id", rig.can_id, {0, 0x1FFFFFFF}, "the CAN identifier; one above 2047 is sent as an extended one");
  table.add("can.cycle_frames", rig.can.cycle_frames, "send a cycle's start and end, and heartbeats");
  table.add("can.ack_timeout_s", rig.can.ack_timeout_s, {0.001, 60}, "the wait for the arm's acknowledgement");
  table.add("capture.format", rig.capture.format, {"auto", "yuyv", "mjpeg"}, "a V4L2 camera's pixel format");
  table.add("capture.exposure_ms", rig.capture.exposure_ms, {0.1, 1000}, "its fixed exposure");
  table.add("capture.white_balance_k", rig.capture.white_balance_k, {1000, 20000}, "its fixed white balance");
  table.add("capture.gain", rig.capture.gain, {0, 1e6}, "its fixed gain");
  table.add("checks.frozen_frames", rig.checks.frozen_frames, "refuse a frame that equals the one before");
  table.add("checks.motion", rig.checks.motion, "compare the view's motion with the rail's");
  return table;
}

Rig parse_rig(const Json& config, const std::string& origin, const fs::path& folder) {
  if (!config.is_object()) reject("{}: a rig must be a JSON object", origin);
  // No default for these could be right for an arm that floret has not seen.
  for (std::string key : {"format_version", "camera", "locate.near_mm", "locate.far_mm", "arm.arm_from_camera",
                          "arm.camera_home_mm", "arm.rail_axis", "arm.reach_min_mm", "arm.reach_max_mm", "pick"}) {
    std::string path = "/" + key;
    std::ranges::replace(path, '.', '/');
    if (!config.contains(key) && !config.contains(Json::json_pointer(path)))
      reject("{}: the key {} is missing", origin, key);
  }
  const bool is_version_1 = config["format_version"] == 1;
  if (!is_version_1 && config["format_version"] != rig_version)
    reject("{}: format_version is {}; this floret reads the numbers 1 and {}", origin,
           to_text(config["format_version"]), rig_version);

  Rig rig{rig_camera(config["camera"], origin, folder, is_version_1 ? UnnamedLens::pinhole : UnnamedLens::refused)};
  rig.can.cycle_frames = !is_version_1;
  rig.locate.compact_targets = true;
  rig.arm.tolerance_mm = default_tolerance_mm;
  Json settings = config;
  settings.erase("format_version");
  settings.erase("camera");
  rig_settings(rig).apply(settings, origin);
  with_origin(origin, [&] { rig.check(); });
  return rig;
}

Json rig_json(Rig rig) {
  Json config = rig_settings(rig).values();
  config["format_version"] = rig_version;
  config["camera"] = calibration_json(rig.camera);
  return config;
}

}  // namespace floret::stereo

namespace floret {

Rig Rig::load(const std::string& name_or_file) {
  return stereo::parse_rig(load_config("rigs", name_or_file), name_or_file, fs::path(name_or_file).parent_path());
}

void Rig::save(const fs::path& file) const { write_file(file, to_text(stereo::rig_json(*this), 2) + '\n'); }

}  // namespace floret
