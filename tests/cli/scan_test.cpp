#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/core.hpp>

#include <csignal>

#include "image/image.hpp"
#include "support/controller.hpp"
#include "support/files.hpp"
#include "support/program.hpp"

namespace floret::test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("scan records, replays, names a fault, and stops the rail on a signal") {
  const floret::TemporaryFolder folder;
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

TEST_CASE("locate takes a depth image's unit, and the calibration of a driver's rectified images") {
  const floret::TemporaryFolder folder;
  image::write_image(folder / "left.png", cv::Mat(120, 160, CV_8UC3, cv::Scalar::all(90)));
  image::write_image(folder / "depth.png", cv::Mat1w(120, 160, 2400));
  const std::string lens = "[200, 0, 80, 0, 200, 60, 0, 0, 1]";
  const std::string projection = "[150, 0, 79.5, 0, 0, 150, 59.5, 0, 0, 0, 1, 0]";
  const fs::path camera = folder.write(
      "camera.yml",
      fmt::format("M1: {0}\nM2: {0}\nD1: {1}\nD2: {1}\nP1: {2}\nP2: {2}\n", lens, "[-0.2, 0, 0, 0, 0]", projection) +
          "R: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nT: [-50, 0, 0]\n");
  const auto locate = [&](std::vector<std::string> more) {
    more.insert(more.begin(),
                {"locate", "--calibration", camera, "--left", folder / "left.png", "--depth", folder / "depth.png",
                 "--boxes", folder.write("boxes.json", "[[100, 50, 120, 70]]"), "--json"});
    return run_floret(more);
  };
  const std::vector<double> point_mm =
      locate({"--rectified", "--depth-unit", "0.25"}).json()["targets"][0]["camera_mm"];
  CHECK(cv::norm(cv::Vec3d(point_mm.data()) - cv::Vec3d{30 * 600 / 150.0, 0, 600}) < 0.01);
  CHECK_THAT(locate({"--depth-unit", "0.25"}).err, ContainsSubstring("--rectified"));
  CHECK_THAT(locate({"--rectified"}).err, ContainsSubstring("is --depth-unit right"));
  CHECK(locate({"--rectified", "--depth-unit", "0"}).status == 2);
}

}  // namespace floret::test
