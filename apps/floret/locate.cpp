#include <algorithm>

#include "apps/floret/commands.hpp"
#include "apps/floret/positioning.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "image/image.hpp"
#include "metrics/statistics.hpp"
#include "robot/pictures.hpp"
#include "robot/score.hpp"
#include "stereo/depth_maps.hpp"

namespace floret::cli {
namespace {

StereoFrame read_stereo_frame(const Arguments& arguments, const Locator& locator, const cv::Mat& left) {
  if (arguments.has("right") == arguments.has("depth")) reject("give either --right or --depth");
  if (arguments.has("right")) return locator.rectify(left, image::read_image(arguments.text("right")));
  return locator.with_depth(left, stereo::read_depth_image(arguments.text("depth")), depth_unit_mm(arguments));
}

std::string target_table(const std::vector<Target>& targets, const BoxSource& source, bool with_arm) {
  std::vector<std::vector<std::string>> rows{
      {"box", "class", "status", "disparity", "camera x", "y", "z mm", "σ x", "y", "z mm"}};
  if (with_arm) rows[0].insert(rows[0].end(), {"arm x", "y", "z mm"});
  for (const Target& target : targets) {
    std::vector<std::string> row{std::to_string(rows.size()), class_text(source, target.detection.class_id),
                                 std::string(to_string(target.status)),
                                 target.measured() ? fmt::format("{:.2f}", target.disparity_px) : ""};
    append_point(row, target.camera_mm);
    append_point(row, target.sigma_mm);
    if (with_arm) append_point(row, rounded_for_bus(target.arm_mm));
    rows.push_back(row);
  }
  return format_table(rows, 3);
}

void add_frame_score(const Rig& rig, const robot::FrameScore& score, Json& result, std::string& text) {
  result["truth"] = robot::to_json(score.positions);
  text += '\n' + robot::score_table(rig, {{"fixed", score.positions}});
  const auto& errors_px = score.disparity_errors_px;
  if (errors_px.empty()) return;
  const double median_px = metrics::median(errors_px);
  const auto gross = errors_px.end() - std::ranges::upper_bound(errors_px, 1.0);
  result["truth"].update({{"median_disparity_error_px", median_px}, {"wrong_by_1px", gross}});
  text += fmt::format("disparity: median error {:.3f} px; {} of {} wrong by over 1 px\n", median_px, gross,
                      errors_px.size());
}

void warn_if_few_found(const Rig& rig, const std::vector<Target>& targets, bool has_depth) {
  const auto found = std::ranges::count_if(targets, &Target::measured);
  if (4 * found >= std::ssize(targets)) return;
  log_warning(fmt::format("{} of {} boxes were found between {} and {} mm; is that the targets' --range-mm{}?", found,
                          targets.size(), rig.locate.near_mm, rig.locate.far_mm,
                          has_depth ? ", and is --depth-unit right" : ""));
}

int run_locate(const Arguments& arguments) {
  const cv::Mat left = image::read_image(arguments.text("left"));
  const Locator locator{make_rig(arguments, left.size())};
  const Rig& rig = locator.rig();
  const bool with_arm = arguments.has("rig");
  if (rig.rail.travel_mm > 0 && !arguments.has("rail-pulses"))
    log_warning("no --rail-pulses: taking the rail to be at home");
  const StereoFrame frame = read_stereo_frame(arguments, locator, left);
  const BoxSource source = make_box_source(arguments, locator);
  if (source.frames > 1U) reject("{} has boxes for {} frames, not one", arguments.text("boxes"), *source.frames);
  if (arguments.has("out")) create_output_folder(arguments.text("out"));
  const auto targets = locator.locate(frame, source.detect(frame.left), arguments.integer("rail-pulses", 0));

  Json result{{"targets", Json::array()}};
  for (const Target& target : targets) result["targets"].push_back(target_json(target, source, with_arm));
  std::string text = target_table(targets, source, with_arm);
  if (arguments.has("truth"))
    add_frame_score(rig, robot::score_frame(rig, targets, read_json(arguments.text("truth")), arguments.text("truth")),
                    result, text);
  warn_if_few_found(rig, targets, arguments.has("depth"));
  if (arguments.has("out")) {
    const fs::path folder = arguments.text("out");
    image::write_image(folder / "targets.jpg", robot::draw_targets(frame.left, targets));
    if (with_arm) image::write_image(folder / "top.png", robot::draw_top_view(rig, fuse(rig, {targets})));
  }
  print_result(arguments, result, text);
  return 0;
}

}  // namespace

Command locate_command() {
  return {
      "locate", "find the positions of the targets in a stereo pair", "",
      with_rig_options(with_box_options({{"left", "L", "the left image, as the camera gives it"},
                                         {"right", "R", "the right image"},
                                         {"depth", "FILE", "or the left image's depth, float or 16-bit"},
                                         {"depth-unit", "mm|m|X", "of that image, or X mm for one count (default mm)"},
                                         {"rail-pulses", "N", "the rail's position from home (default 0)"},
                                         {"truth", "FILE", "score against true positions, one for each box"},
                                         {"out", "DIR", "a new or empty folder for pictures"}})),
      run_locate};
}

}  // namespace floret::cli
