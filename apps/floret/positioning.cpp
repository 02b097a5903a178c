#include "apps/floret/positioning.hpp"

#include "apps/floret/number_pair.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/tokens.hpp"
#include "stereo/boxes_file.hpp"
#include "stereo/rig_file.hpp"

namespace floret::cli {

std::vector<Option> with_rig_options(std::vector<Option> own) {
  own.insert(own.begin(), {{"rig", "RIG", "a rig file, or msdp-net, msdp-net-printed or demo"},
                           {"calibration", "FILE...", "ZED, ROS or OpenCV files; they replace a rig's camera", true},
                           {"rectified", "", "the images are rectified already, by the camera's own driver"},
                           {"range-mm", "NEAR,FAR", "the depths of the targets (default: the rig's, or 350,1000)"},
                           {"set", "KEY=VALUE", "override a setting of the rig, such as locate.method=dense"}});
  return own;
}

Rig make_rig(const Arguments& arguments, std::optional<cv::Size> image_size) {
  if (arguments.has("rig")) return adapt_rig(Rig::load(arguments.text("rig")), arguments, image_size);
  if (!arguments.has("calibration")) reject("--rig or --calibration is required");
  return adapt_rig({}, arguments, image_size);
}

Rig adapt_rig(Rig rig, const Arguments& arguments, std::optional<cv::Size> image_size) {
  if (!image_size && !rig.camera.size.empty()) image_size = rig.camera.size;
  if (const auto files = arguments.all("calibration"); !files.empty())
    rig.camera = StereoCalibration::load({files.begin(), files.end()}, image_size);
  if (arguments.has("range-mm")) {
    const auto [near, far] = split_option(arguments, "range-mm", ",");
    rig.locate.near_mm = near.number("range-mm");
    rig.locate.far_mm = far.number("range-mm");
  }
  for (const std::string& assignment : arguments.all("set")) stereo::rig_settings(rig).assign(assignment);
  rig.check();
  return arguments.has("rectified") ? rig.for_rectified_images() : rig;
}

double depth_unit_mm(const Arguments& arguments) {
  const std::string unit = arguments.text("depth-unit", "mm");
  if (unit == "mm") return 1;
  if (unit == "m") return 1000;
  const std::optional<double> mm = formats::decimal_number(unit);
  if (!mm || *mm <= 0)
    reject("--depth-unit is '{}'; it must be mm, m, or the millimetres of one count, such as 0.25", printable(unit));
  return *mm;
}

std::vector<Option> with_box_options(std::vector<Option> own) {
  own.insert(own.begin(), {{"weights", "W", "detect with this model"},
                           {"boxes", "FILE", "or take boxes, in the raw left image, from this JSON file"},
                           {"conf", "X", "the least score of a detection (default: the model's)"},
                           {"device", "D", "auto, cpu or cuda[:N]"},
                           {"precision", "P", "auto, fp32, bf16 or fp16"}});
  return own;
}

BoxSource make_box_source(const Arguments& arguments, const Locator& locator) {
  if (arguments.has("weights") == arguments.has("boxes")) reject("give either --weights or --boxes");
  if (arguments.has("weights")) {
    BoxSource source = load_detector_boxes(arguments);
    for (const int class_id : locator.rig().pick)
      if (class_id >= std::ssize(source.names))
        reject("the rig picks class {}, but the model's last is {}", class_id, source.names.size() - 1);
    return source;
  }
  const std::string file = arguments.text("boxes");
  auto frames = stereo::parse_boxes(read_text(file), file);
  const double least_score = arguments.number("conf", 0);
  for (auto& frame : frames) {
    std::erase_if(frame, [&](const Detection& detection) { return detection.score < least_score; });
    for (Detection& detection : frame) detection.box = locator.rectify_box(detection.box);
  }
  const auto next_frame = [frames, file, next = std::size_t{0}](const cv::Mat&) mutable {
    if (next == frames.size()) reject("{} has boxes for only {} frames", file, frames.size());
    return frames[next++];
  };
  return {next_frame, {}, frames.size()};
}

std::string class_text(const BoxSource& source, int class_id) {
  if (class_id < 0) return "-";
  return class_id < std::ssize(source.names) ? source.names[class_id] : std::to_string(class_id);
}

Json target_json(const Target& target, const BoxSource& source, bool with_arm) {
  Json result = stereo::to_json(target.detection);
  result["status"] = to_string(target.status);
  if (!source.names.empty()) result["name"] = class_text(source, target.detection.class_id);
  const auto measured = [&](const Json& value) { return target.measured() ? value : Json(); };
  result["disparity_px"] = measured(target.disparity_px);
  result["camera_mm"] = measured(stereo::to_json(target.camera_mm));
  result["sigma_mm"] = measured(stereo::to_json(target.sigma_mm));
  if (with_arm) {
    result["arm_mm"] = measured(stereo::to_json(rounded_for_bus(target.arm_mm)));
    result["arm_sigma_mm"] = measured(stereo::to_json(target.arm_sigma_mm));
  }
  return result;
}

void append_point(std::vector<std::string>& row, const cv::Vec3d& mm, int decimals) {
  for (const double value : mm.val) row.push_back(std::isnan(value) ? "" : fmt::format("{:.{}f}", value, decimals));
}

}  // namespace floret::cli
