#include <floret/devices.hpp>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/image.hpp"
#include "positioning.hpp"
#include "robot/pictures.hpp"
#include "robot/score.hpp"

namespace floret::cli {
namespace {

std::unique_ptr<Bus> open_bus(const std::string& name) {
  return name.find_first_of("./") == std::string::npos ? open_socket_can(name) : open_can_log(name);
}

void save_cycle_pictures(const fs::path& folder, const Rig& rig, const ScanCycle& cycle, int number) {
  for (std::size_t stop = 0; stop < cycle.stops.size(); ++stop)
    write_image(folder / fmt::format("cycle{}-stop{}.jpg", number, stop),
                draw_targets(cycle.images[stop], cycle.stops[stop]));
  write_image(folder / fmt::format("cycle{}-top.png", number), draw_top_view(rig, cycle.flowers));
}

Json cycle_json(const ScanCycle& cycle, const BoxSource& source) {
  Json flowers = Json::array();
  for (const Flower& flower : cycle.flowers) {
    flowers.push_back(target_json(flower.target, source, true));
    flowers.back().update({{"stop", flower.stop}, {"views", flower.views}});
  }
  return {{"flowers", flowers}};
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

int run_scan(const Arguments& arguments) {
  if (arguments.positional.size() != 1 || !arguments.has("rig")) reject("scan needs --rig and one SOURCE");
  const Locator locator{make_rig(arguments)};
  const Rig& rig = locator.rig();
  const bool live = fs::is_character_file(arguments.positional[0]);
  if (live && rig.rail.travel_mm > 0 && !arguments.has("rail")) reject("a live camera on a rail needs --rail");
  const int cycles = arguments.integer("cycles", live ? 1 : std::numeric_limits<int>::max());
  if (cycles < 1) reject("--cycles is {}; it must be at least 1", cycles);
  std::optional<Truth> truth;
  if (arguments.has("truth"))
    truth = parse_truth(read_json(arguments.text("truth")), arguments.text("truth"), rig.rail.stops_mm.size());
  const BoxSource source = make_box_source(arguments, locator);
  const auto camera = open_camera(arguments.positional[0], rig.camera.size);
  if (arguments.has("out")) create_output_folder(arguments.text("out"));
  const auto bus = arguments.has("can") ? open_bus(arguments.text("can")) : nullptr;
  const auto rail = arguments.has("rail") ? open_serial_rail(arguments.text("rail"), rig.rail) : nullptr;

  Scanner scanner(locator, source.detect, *camera, rail.get(), bus.get());
  Json result{{"cycles", Json::array()}};
  PositionScore fixed, moving;
  for (int number = 0; number < cycles; ++number) {
    const std::optional<ScanCycle> cycle = scanner.run_cycle();
    if (!cycle) break;
    result["cycles"].push_back(cycle_json(*cycle, source));
    if (!arguments.has("json")) print_result(arguments, {}, cycle_table(*cycle, source, number));
    if (arguments.has("out")) save_cycle_pictures(arguments.text("out"), rig, *cycle, number);
    if (!truth) continue;
    score_cycle(rig, fixed_camera_flowers(rig, cycle->stops), *truth, number, fixed);
    score_cycle(rig, cycle->flowers, *truth, number, moving);
  }
  std::string text;
  if (truth) {
    result["truth"] = {{"synthetic", truth->synthetic}, {"fixed", to_json(fixed)}, {"moving", to_json(moving)}};
    text = (truth->synthetic ? "Simulation on a synthetic field:\n" : "") +
           score_table(rig, {{"fixed", fixed}, {"moving", moving}});
  }
  print_result(arguments, result, text);
  return 0;
}

const Registration scan_command{
    {"scan", "scan a row from a rig's stops and send its flowers to the arm", "SOURCE",
     with_rig_options(with_box_options({{"can", "IFACE|FILE", "a SocketCAN interface, or a candump log to append to"},
                                        {"rail", "PORT", "the serial port of the rail's controller"},
                                        {"cycles", "N", "how many to run (default: 1 live, or all of a recording)"},
                                        {"truth", "FILE", "score against true positions"},
                                        {"out", "DIR", "a new or empty folder for pictures"}})),
     run_scan}};

}  // namespace
}  // namespace floret::cli
