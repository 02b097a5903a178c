#include <floret/devices.hpp>
#include <floret/recording.hpp>

#include "apps/floret/cancel_on_signal.hpp"
#include "apps/floret/commands.hpp"
#include "apps/floret/scan_report.hpp"
#include "core/error.hpp"
#include "stereo/geometry.hpp"

namespace floret::cli {
namespace {

std::unique_ptr<Bus> open_bus(const std::string& name) {
  return name.find_first_of("./") == std::string::npos ? open_socket_can(name) : open_can_log(name);
}

/// Where the frames and their boxes come from.
struct ScanInput {
  Locator locator;
  std::unique_ptr<Camera> camera;
  BoxSource boxes;
  bool is_live = false;
};

bool has_box_option(const Arguments& arguments) { return arguments.has("weights") || arguments.has("boxes"); }

ScanInput open_recording(const Arguments& arguments) {
  Recording recording = Recording::open(arguments.positional[0]);
  const Locator locator{arguments.has("rig") ? make_rig(arguments) : adapt_rig(recording.rig, arguments)};
  const Rig& rig = locator.rig();
  if (rig.rail.stops_mm.size() != recording.rig.rail.stops_mm.size())
    reject("the recording has {} stops, but the rig has {}", recording.rig.rail.stops_mm.size(),
           rig.rail.stops_mm.size());
  if (has_box_option(arguments)) return {locator, std::move(recording.camera), make_box_source(arguments, locator)};
  if (!arguments.has("check") && !stereo::is_rectified_alike(rig.camera.left, recording.rig.camera.left))
    reject("the recorded boxes are for the recorded calibration; with another, give --weights or --boxes");
  return {locator, std::move(recording.camera), {recording.detect, recording.class_names}};
}

ScanInput open_input(const Arguments& arguments) {
  if (arguments.positional.size() != 1) reject("scan needs one SOURCE");
  const fs::path source = arguments.positional[0];
  if (Recording::is_in(source)) return open_recording(arguments);
  if (!arguments.has("rig")) reject("scan needs --rig, unless SOURCE was written by --record");
  ScanInput input{.locator = Locator{make_rig(arguments)}, .is_live = fs::is_character_file(source)};
  const Rig& rig = input.locator.rig();
  if (input.is_live && rig.rail.travel_mm > 0 && !arguments.has("rail")) reject("a live camera on a rail needs --rail");
  if (!arguments.has("check")) input.boxes = make_box_source(arguments, input.locator);
  const CameraSources sources{source, arguments.text("right", ""), arguments.text("depth", ""),
                              depth_unit_mm(arguments)};
  input.camera = open_camera(sources, rig.camera.size, rig.capture);
  return input;
}

int run_scan(const Arguments& arguments) {
  const ScanInput input = open_input(arguments);
  const Rig& rig = input.locator.rig();
  const int cycles = arguments.integer("cycles", input.is_live ? 1 : std::numeric_limits<int>::max());
  if (cycles < 1) reject("--cycles is {}; it must be at least 1", cycles);
  if (arguments.has("check") && arguments.has("record")) reject("--check records nothing; leave out --record");
  ScanReport report(arguments, rig, input.boxes);
  std::optional<Recorder> recorder;
  constexpr double default_record_gb = 2;
  if (arguments.has("record"))
    recorder.emplace(arguments.text("record"), rig, input.boxes.names,
                     arguments.number("record-gb", default_record_gb));
  const auto bus = arguments.has("can") ? open_bus(arguments.text("can")) : nullptr;
  const auto rail = arguments.has("rail") ? open_serial_rail(arguments.text("rail"), rig.rail) : nullptr;

  Scanner scanner(input.locator, input.boxes.detect, *input.camera, rail.get(), bus.get());
  const CancelOnSignal signals(scanner);
  if (recorder) scanner.record_to(*recorder);
  if (arguments.has("check")) return report_rig_checks(arguments, scanner.check_rig());
  for (int number = 0; number < cycles; ++number) {
    try {
      const std::optional<ScanCycle> cycle = scanner.run_cycle();
      if (!cycle) break;
      report.add(*cycle, number);
    } catch (const RigFault& fault) {
      report.add_fault(fault, number);
      report.finish();
      throw RigFault(fault.cause(), fmt::format("cycle {} ended with the fault '{}': {}", number,
                                                to_string(fault.cause()), fault.what()));
    }
  }
  report.finish();
  return 0;
}

}  // namespace

Command scan_command() {
  return {"scan", "scan a row from a rig's stops and send its flowers to the arm", "SOURCE",
          with_rig_options(
              with_box_options({{"right", "SOURCE", "the right eye, if SOURCE holds only the left one"},
                                {"depth", "DIR", "or the left eye's depth images"},
                                {"depth-unit", "mm|m|X", "of those, or X mm for one count (default mm)"},
                                {"can", "IFACE|FILE", "a SocketCAN interface, or a candump log to append to"},
                                {"rail", "PORT", "the serial port of the rail's controller"},
                                {"cycles", "N", "how many to run (default: 1 live, or all of a recording)"},
                                {"check", "", "test the rig, and send no target"},
                                {"record", "DIR", "a new or empty folder to keep the cycles in, for `scan DIR`"},
                                {"record-gb", "X", "the most that it holds; the oldest go first (default 2)"},
                                {"truth", "FILE", "score against true positions"},
                                {"out", "DIR", "a new or empty folder for pictures"}})),
          run_scan};
}

}  // namespace floret::cli
