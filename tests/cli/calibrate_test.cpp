#include <floret/rig.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/boards.hpp"
#include "support/program.hpp"

namespace floret::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;

TEST_CASE("calibrate stereo writes a file that OpenCV reads, names a pair without a board, and replaces nothing") {
  const floret::TemporaryFolder folder;
  const auto [left, right] = write_board_pairs(folder);
  image::write_image(right[3], cv::Mat(360, 480, CV_8UC3, cv::Scalar::all(128)));
  const fs::path out = folder / GENERATE("camera.yaml", "camera.xml");
  std::vector<std::string> words{"calibrate", "stereo"};
  words.insert(words.end(), left.begin(), left.end());
  words.emplace_back("--right");
  words.insert(words.end(), right.begin(), right.end());
  words.insert(words.end(), {"--board", "6x6", "--square-mm", "20", "--out", out, "--json"});

  const Outcome outcome = run_floret(words);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.json()["rms_px"] < 0.3);
  CHECK_THAT(outcome.json()["baseline_mm"].get<double>(), WithinAbs(50, 0.5));
  CHECK(outcome.json()["pairs"][3]["rms_px"].is_null());
  CHECK_THAT(outcome.err, ContainsSubstring(right[3].string()));
  const cv::FileStorage file(out, cv::FileStorage::READ);
  CHECK_THAT(file["M1"].mat().at<double>(0, 0), WithinAbs(500, 5));
  CHECK_THAT(cv::norm(file["T"].mat()), WithinAbs(50, 0.5));

  const std::string written = read_file(out);
  const Outcome again = run_floret(words);
  CHECK(again.status == 2);
  CHECK_THAT(again.err, ContainsSubstring("already exists"));
  CHECK(read_file(out) == written);
}

TEST_CASE("calibrate hand-eye writes a rig that puts points where the arm touched them") {
  const auto touched_mm = [](const cv::Vec3d& camera_mm, double rail_mm) {
    return cv::Vec3d{camera_mm[1] + 30, camera_mm[0] - 200 + rail_mm, 700 - camera_mm[2]};
  };
  const Rig given = Rig::load("msdp-net");
  std::string table = "camera_x_mm,camera_y_mm,camera_z_mm,arm_x_mm,arm_y_mm,arm_z_mm,rail_pulses\n";
  Random random{0};
  for (int i = 0; i < 16; ++i) {
    const cv::Vec3d camera_mm{random.uniform(-300, 300), random.uniform(-200, 200), random.uniform(400, 800)};
    const double rail_mm = 250 * (i % 4);
    const cv::Vec3d arm_mm = touched_mm(camera_mm, rail_mm);
    table += fmt::format("{},{},{},{},{},{},{}\n", camera_mm[0], camera_mm[1], camera_mm[2], arm_mm[0], arm_mm[1],
                         arm_mm[2], given.rail.pulses(rail_mm));
  }
  const floret::TemporaryFolder folder;
  const fs::path pairs = folder.write("pairs.csv", table);
  const Outcome outcome =
      run_floret({"calibrate", "hand-eye", pairs, "--rig", "msdp-net", "--out", folder / "rig.json", "--json"});
  REQUIRE(outcome.status == 0);
  CHECK(outcome.json()["rms_mm"] < 0.01);
  const cv::Vec3d elsewhere_mm{12, -34, 560};
  const Rig fitted = Rig::load(folder / "rig.json");
  CHECK(cv::norm(fitted.arm.from_camera(elsewhere_mm, 400) - touched_mm(elsewhere_mm, 400)) < 0.01);

  const Outcome without_rig = run_floret({"calibrate", "hand-eye", pairs, "--out", folder / "other.json"});
  CHECK(without_rig.status == 2);
  CHECK_THAT(without_rig.err, ContainsSubstring("--rig"));
}

}  // namespace floret::test
