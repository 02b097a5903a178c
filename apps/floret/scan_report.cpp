#include "apps/floret/scan_report.hpp"

#include <algorithm>

#include "core/log.hpp"
#include "core/text.hpp"
#include "image/image.hpp"
#include "robot/pictures.hpp"

namespace floret::cli {
namespace {

void save_cycle_pictures(const fs::path& folder, const Rig& rig, const ScanCycle& cycle, int number) {
  for (std::size_t stop = 0; stop < cycle.stops.size(); ++stop)
    image::write_image(folder / fmt::format("cycle{}-stop{}.jpg", number, stop),
                       robot::draw_targets(cycle.images[stop], cycle.stops[stop]));
  image::write_image(folder / fmt::format("cycle{}-top.png", number), robot::draw_top_view(rig, cycle.flowers));
}

Json cycle_json(const ScanCycle& cycle, const BoxSource& source) {
  Json flowers = Json::array();
  for (const Flower& flower : cycle.flowers) {
    flowers.push_back(target_json(flower.target, source, true));
    flowers.back().update({{"stop", flower.stop}, {"views", flower.views}});
  }
  return {{"flowers", flowers}, {"rail_mm", cycle.rail_mm}, {"notes", cycle.notes}};
}

std::string cycle_table(const ScanCycle& cycle, const BoxSource& source, int number) {
  std::vector<std::vector<std::string>> rows{{"flower", "class", "views", "arm x", "y", "z mm", "σ x", "y", "z mm"}};
  std::map<std::string_view, int> held_back;
  for (std::size_t i = 0; i < cycle.flowers.size(); ++i) {
    const Target& target = cycle.flowers[i].target;
    if (!target.ok()) {
      ++held_back[to_string(target.status)];
      continue;
    }
    rows.push_back(
        {std::to_string(i + 1), class_text(source, target.detection.class_id), std::to_string(cycle.flowers[i].views)});
    append_point(rows.back(), rounded_for_bus(target.arm_mm));
    append_point(rows.back(), target.arm_sigma_mm);
  }
  std::string text = fmt::format("cycle {}: {} to pick", number, rows.size() - 1);
  for (const auto& [status, count] : held_back) text += fmt::format(", {} {}", count, status);
  return text + '\n' + format_table(rows, 2) + '\n';
}

}  // namespace

ScanReport::ScanReport(const Arguments& arguments, const Rig& rig, const BoxSource& boxes)
    : arguments_(arguments), rig_(rig), boxes_(boxes) {
  if (arguments.has("truth"))
    truth_ = robot::parse_truth(read_json(arguments.text("truth")), arguments.text("truth"), rig_.rail.stops_mm.size());
  if (arguments.has("out")) create_output_folder(arguments.text("out"));
}

void ScanReport::add(const ScanCycle& cycle, int number) {
  for (const std::string& note : cycle.notes) log_warning(fmt::format("cycle {}: {}", number, note));
  if (arguments_.has("json"))
    result_["cycles"].push_back(cycle_json(cycle, boxes_));
  else
    print_result(arguments_, {}, cycle_table(cycle, boxes_, number));
  if (arguments_.has("out")) save_cycle_pictures(arguments_.text("out"), rig_, cycle, number);
  if (!truth_) return;
  robot::score_cycle(rig_, robot::fixed_camera_flowers(rig_, cycle.stops), *truth_, number, fixed_);
  robot::score_cycle(rig_, cycle.flowers, *truth_, number, moving_);
}

void ScanReport::add_fault(const RigFault& fault, int number) {
  result_["fault"] = {{"cycle", number}, {"cause", to_string(fault.cause())}, {"message", fault.what()}};
}

void ScanReport::finish() {
  std::string text;
  if (truth_) {
    result_["truth"] = {
        {"synthetic", truth_->synthetic}, {"fixed", robot::to_json(fixed_)}, {"moving", robot::to_json(moving_)}};
    text = (truth_->synthetic ? "Simulation on a synthetic field:\n" : "") +
           robot::score_table(rig_, {{"fixed", fixed_}, {"moving", moving_}});
  }
  print_result(arguments_, result_, text);
}

int report_rig_checks(const Arguments& arguments, const std::vector<RigCheck>& checks) {
  Json result{{"checks", Json::array()}};
  TextRows rows{{"check", "result", "detail"}};
  for (const auto& [name, passed, detail] : checks) {
    const char* verdict = "untested";
    if (passed) verdict = *passed ? "ok" : "failed";
    result["checks"].push_back({{"name", name}, {"result", verdict}, {"detail", detail}});
    rows.push_back({name, verdict, detail});
  }
  print_result(arguments, result, format_table(rows, 3));
  return std::ranges::any_of(checks, [](const RigCheck& check) { return check.passed == false; }) ? 1 : 0;
}

}  // namespace floret::cli
