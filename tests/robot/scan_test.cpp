#include <floret/scan.hpp>

#include <floret/devices.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/core.hpp>

#include "robot/pictures.hpp"
#include "robot/rows.hpp"
#include "stereo/boxes_file.hpp"
#include "support/files.hpp"

namespace floret::robot {
namespace {

using test::RecordingBus, test::RecordingRail;

/// A flower of 15 mm radius, as the msdp-net rig would measure it.
Target sighting(const cv::Vec3d& arm_mm, double sigma_mm, int class_id = 1) {
  const cv::Vec3d sigmas_mm = cv::Vec3d::all(sigma_mm);
  return {{{0, 0, 30, 30}, 0.9F, class_id}, Status::ok, 120, {0, 0, 554}, sigmas_mm, arm_mm, sigmas_mm};
}

}  // namespace

TEST_CASE("the score counts misses, repeats and strays against the camera") {
  const Rig rig = Rig::load("msdp-net");
  const Truth truth = parse_truth(Json::parse(R"([{"arm_mm": [0, 0, 500]}, {"arm_mm": [100, 0, 500]},
      {"arm_mm": [200, 0, 500]}, {"arm_mm": [300, 0, 500], "class": 0}, {"arm_mm": [0, 0, 500], "cycle": 1}])"),
                                  "t", 4);
  std::vector<Flower> flowers;
  for (const double x_mm : {1, -3, 108, 300, 400}) flowers.push_back({sighting({x_mm, 0, 500}, 1)});
  PositionScore score;
  score_cycle(rig, flowers, truth, 0, score);
  CHECK(std::array{score.flowers, score.located, score.sent, score.wrong} == std::array{3, 1, 5, 4});
  CHECK(cv::norm(score.mean_error_mm() - cv::Vec3d{4, 0, 0}) < 1e-9);
  CHECK(score.within_two_sigma() == 7.0 / 9);
}

TEST_CASE("a scan of a synthetic row puts its blooms, and nothing else, on the bus") {
  Rig rig = Rig::load("msdp-net");
  rig.can.cycle_frames = false;
  const TemporaryFolder folder;
  synth::write_synthetic_rows(folder / "row", rig, 1, 77);
  const Truth truth = parse_truth(read_json(folder / "row/truth.json"), "truth", 4);
  const auto boxes = stereo::parse_boxes(read_text(folder / "row/boxes.json"), "boxes");
  const Locator locator{rig};
  const auto true_boxes = [&, frame = std::size_t{0}](const cv::Mat&) mutable {
    std::vector<Detection> detections = boxes.at(frame++);
    for (Detection& detection : detections) detection.box = locator.rectify_box(detection.box);
    return detections;
  };
  auto camera = open_camera(folder / "row/frames", rig.camera.size);
  test::RecordingRail rail;
  test::RecordingBus bus;
  Scanner scanner(locator, true_boxes, *camera, &rail, &bus);
  const ScanCycle cycle = scanner.run_cycle().value();
  CHECK(rail.moves == std::vector<long>{0, 6250, 18750, 31250, 43750});
  CHECK_FALSE(scanner.run_cycle());

  PositionScore moving;
  PositionScore fixed;
  score_cycle(rig, cycle.flowers, truth, 0, moving);
  score_cycle(rig, fixed_camera_flowers(rig, cycle.stops), truth, 0, fixed);
  CHECK(moving.flowers >= 10);
  CHECK(moving.located == moving.flowers);
  CHECK(moving.wrong == 0);
  CHECK(cv::norm(moving.mean_error_mm(), cv::NORM_INF) < 1);
  CHECK(fixed.located < moving.located);

  REQUIRE(std::ssize(bus.frames) == moving.sent);
  CHECK(cycle.flowers.size() > 2 * bus.frames.size());
  for (std::size_t i = 0; i < bus.frames.size(); ++i) {
    const auto& data = bus.frames[i].data;
    const auto axis_mm = [&](int axis) {
      return static_cast<std::int16_t>(data.at(2 * axis) + 256 * data.at(2 * axis + 1)) / 10.0;
    };
    const cv::Vec3d sent_mm{axis_mm(0), axis_mm(1), axis_mm(2)};
    CHECK(rig.arm.reaches(sent_mm));
    // Against the flower's top, whatever the view; its radius is up to 21 mm.
    CHECK(std::ranges::count_if(truth.flowers, [&](const TrueFlower& flower) {
            return flower.class_id == 1 && cv::norm(flower.arm_mm - sent_mm) < 21;
          }) == 1);
    CHECK(data[7] == i);
  }
  CHECK(cv::norm(draw_targets(cycle.images[0], cycle.stops[0]), cycle.images[0]) > 0);
  CHECK(cv::norm(draw_top_view(rig, {{sighting({0, 0, 500}, 1)}}), draw_top_view(rig, {})) > 0);

  fs::remove(folder / "row/frames/row0000-stop03.png");
  camera = open_camera(folder / "row/frames", rig.camera.size);
  test::RecordingBus silent;
  CHECK_THROWS_WITH(Scanner(locator, true_boxes, *camera, nullptr, &silent).run_cycle(),
                    Catch::Matchers::ContainsSubstring("after 3 of a cycle's 4 stops"));
  CHECK(silent.frames.empty());
}

}  // namespace floret::robot
