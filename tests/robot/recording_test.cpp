#include <floret/recording.hpp>

#include <floret/devices.hpp>

#include <opencv2/core.hpp>

#include "formats/paths.hpp"
#include "robot/rows.hpp"
#include "support/controller.hpp"
#include "support/files.hpp"

namespace floret::robot {
namespace {

using test::is_fault;

Rig two_stop_rig() {
  Rig rig = test::short_rig();
  rig.rail.stops_mm = {55, 165};
  rig.rail.boot_s = 0;
  return rig;
}

}  // namespace

TEST_CASE("a recording replays to the same points, and to the same faults") {
  const Rig rig = two_stop_rig();
  const std::vector<synth::StopPhoto> row = synth::RowCamera(rig).photograph(7, 0).stops;
  const TemporaryFolder folder;
  test::FakeController controller([moves = 0](const std::string& line) mutable {
    moves += line.starts_with("MOVE");
    return test::obedient_answer(line) + (line.starts_with("MOVE") && moves == 4 ? "ERR emergency stop\n" : "");
  });
  const auto rail = open_serial_rail(controller.port(), rig.rail);
  test::RecordingBus bus;
  Recorder recorder(folder / "kept", rig, {"bud", "bloom \"2\""}, 1);
  test::RowPlayer player(rig, {row[0], row[1], row[0], row[1], row[1], row[0], row[1]});
  const auto run_four_cycles = [](Scanner& scanner) {
    CHECK(scanner.run_cycle());
    CHECK_THROWS_MATCHES(scanner.run_cycle(), RigFault, is_fault(Fault::rail, "emergency stop"));
    CHECK_THROWS_MATCHES(scanner.run_cycle(), RigFault, is_fault(Fault::frozen, "at stop"));
    CHECK(scanner.run_cycle());
    CHECK_FALSE(scanner.run_cycle());
  };
  Scanner live = player.scanner(rail.get(), &bus);
  live.record_to(recorder);
  run_four_cycles(live);
  const Json cycle = read_json(folder / "kept/cycle00000001/cycle.json");
  CHECK(cycle["stops"][1]["rail_pulses"] == 8250);
  CHECK(cycle["stops"][1]["time_s"] > cycle["stops"][0]["time_s"]);
  CHECK(std::ranges::count_if(cycle["rail"], [](const Json& line) { return line.value("heard", "") == "OK 8250"; }) ==
        1);

  const Recording recording = Recording::open(folder / "kept");
  CHECK(recording.class_names[1] == "bloom \"2\"");
  test::RecordingBus replayed;
  Scanner replay(Locator{recording.rig}, recording.detect, *recording.camera, nullptr, &replayed);
  run_four_cycles(replay);
  CHECK(bus.frames.size() >= 6);
  CHECK(replayed.frames == bus.frames);
}

TEST_CASE("a recording of format version 1 still replays") {
  const Recording recording = Recording::open(test::source_file("tests/formats/recording-1"));
  Scanner scanner(Locator{recording.rig}, recording.detect, *recording.camera);
  const std::vector<Flower> flowers = scanner.run_cycle().value().flowers;
  REQUIRE(flowers.size() >= 2);
  // Where the renderer put them.
  CHECK(cv::norm(flowers[0].target.arm_mm - cv::Vec3d{-302.4, -79.2, 673.4}) < 3);
  CHECK(cv::norm(flowers[1].target.arm_mm - cv::Vec3d{-295.7, -10.4, 733.7}) < 3);
  CHECK_FALSE(scanner.run_cycle());
}

TEST_CASE("a recording keeps its newest cycles within its budget") {
  const Rig rig = two_stop_rig();
  const TemporaryFolder folder;
  cv::Mat noise(100, 100, CV_8UC3);  // 30 kB in any format
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  const cv::Mat1f depth_mm(100, 100, 612.25F);
  Recorder recorder(folder / "kept", rig, {}, 350e-6);
  for (int cycle = 0; cycle < 5; ++cycle) {
    recorder.begin_cycle();
    for (const long pulses : {10, 20}) recorder.add_stop({noise, {}, depth_mm + cycle}, pulses, 0, {});
    if (cycle < 4) recorder.end_cycle({}, Fault::none, "");
    std::size_t bytes = 0;
    for (const fs::path& file : formats::list_files(folder / "kept")) bytes += fs::file_size(file);
    CHECK(bytes <= 350'000);
  }
  const Recording recording = Recording::open(folder / "kept");
  for (const float cycle : {3.F, 4.F}) {
    recording.camera->begin_cycle();
    CHECK(recording.camera->capture()->depth_mm.at<float>(5, 5) == 612.25F + cycle);
  }
  CHECK_THROWS_MATCHES(recording.camera->capture(), RigFault, is_fault(Fault::cancelled, "broke off"));

  Recorder tiny(folder / "tiny", rig, {}, 40e-6);
  tiny.begin_cycle();
  CHECK_THROWS_WITH(tiny.add_stop({noise, noise}, 0, 0, {}), Catch::Matchers::ContainsSubstring("budget"));
  CHECK_THROWS(Recorder(folder / "kept", rig, {}, 1));
}

}  // namespace floret::robot
