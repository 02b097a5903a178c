#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <csignal>

#include "support/controller.hpp"
#include "support/files.hpp"
#include "support/program.hpp"

namespace floret::test {

TEST_CASE("scan records, replays, names a fault, and stops the rail on a signal") {
  using Catch::Matchers::ContainsSubstring;
  const TemporaryFolder folder;
  Json rig = read_json(source_file("configs/rigs/demo.json"));
  rig["rail"].update({{"stops_mm", {55, 165}}, {"boot_s", 0}});
  rig["pick"] = Json::array();
  const std::string rig_file = folder.write("rig.json", to_text(rig));
  REQUIRE(run_floret({"data", "synth", "--rig", rig_file, "--rows", "2", "--out", folder / "row"}).status == 0);
  const auto scan = [&](std::vector<std::string> more) {
    more.insert(more.begin(),
                {"scan", folder / "row/frames", "--rig", rig_file, "--boxes", folder / "row/boxes.json", "--json"});
    return more;
  };
  const Outcome live = run_floret(scan({"--record", folder / "kept"}));
  REQUIRE(live.status == 0);
  CHECK_FALSE(live.json()["cycles"][1]["flowers"].empty());
  const auto points_of = [](const Outcome& outcome) {
    Json points;
    for (const Json& cycle : outcome.json().at("cycles").get<std::vector<Json>>())
      for (const Json& flower : cycle["flowers"]) points.push_back({flower["arm_mm"], flower["status"]});
    return points;
  };
  CHECK(points_of(run_floret({"scan", folder / "kept", "--json"})) == points_of(live));
  CHECK(run_floret({"scan", folder / "kept", "--check"}).status == 0);
  CHECK(run_floret({"scan", folder / "kept", "--check", "--set", "arm.rail_axis=[-1,0,0]"}).status == 1);

  for (const int signal : {SIGINT, SIGTERM}) {
    FakeController slow([](const std::string& line) { return line == "MOVE 8250" ? "" : obedient_answer(line); });
    const auto is_moving = [&] { return std::ranges::count(slow.commands(), "MOVE 8250") > 0; };
    const Outcome stopped = run_floret(scan({"--rail", slow.port(), "--can", folder / "can.log"}), is_moving, signal);
    CHECK(stopped.json()["fault"]["cause"] == "cancelled");
    CHECK(slow.commands().back() == "STOP");
    CHECK_THAT(read_text(folder / "can.log"), ContainsSubstring(" 184#00000202") && !ContainsSubstring(" 181#"));
  }

  fs::copy_file(folder / "row/frames/row0001-stop00.png", folder / "row/frames/row0001-stop01.png",
                fs::copy_options::overwrite_existing);
  const Outcome frozen = run_floret(scan({}));
  CHECK(frozen.status == 1);
  CHECK(frozen.json()["cycles"].size() == 1);
  CHECK(frozen.json()["fault"]["cause"] == "frozen");
  CHECK_THAT(frozen.err, ContainsSubstring("has the camera frozen?"));
}

}  // namespace floret::test
