#include "robot/fusion.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

#include "robot/rows.hpp"

namespace floret::robot {
namespace {

using Stops = std::vector<std::vector<Target>>;

/// A flower of 15 mm radius, straight below the msdp-net rig's camera.
Target view_at(const cv::Vec3d& arm_mm, double sigma_mm = 0.4, int class_id = 1) {
  Target target{{{0, 0, 30, 30}, 0.9F, class_id}, Status::ok, 120, {0, 0, 554}};
  target.arm_mm = arm_mm;
  target.sigma_mm = cv::Vec3d::all(sigma_mm);
  target.arm_sigma_mm = target.sigma_mm;
  target.match_sigma_px = sigma_mm * 120 / 554;
  return target;
}

/// Ten flowers in a line, each seen from three stops at a random phase of a level swing.
Stops swaying_row(double amplitude_mm, Random& random) {
  Stops stops(3);
  for (auto& targets : stops) {
    for (int flower = 0; flower < 10; ++flower) {
      const double swing_mm = amplitude_mm * std::sin(random.uniform(0, 2 * CV_PI));
      const double heading = random.uniform(0, 2 * CV_PI);
      targets.push_back(view_at({flower * 80 - 400 + swing_mm * std::cos(heading), swing_mm * std::sin(heading), 500}));
    }
  }
  return stops;
}

int count_of(const std::vector<Flower>& flowers, Status status) {
  return std::ranges::count(flowers, status, [](const Flower& flower) { return flower.target.status; });
}

}  // namespace

TEST_CASE("fusion sends each flower once, from its best view, by the class that most views gave") {
  const auto flowers = floret::fuse(
      Rig::load("msdp-net"), {{view_at({0, 0, 500}, 1), view_at({100, 0, 500}, 0.3), Target{}},
                              {view_at({1, 0, 502}, 0.4, 2), view_at({101, 0, 500}, 1, 2), view_at({40, 0, 500}, 2.3)},
                              {view_at({2, 1, 503}, 0.8), view_at({102, 0, 500}, 1, 2), view_at({600, 0, 500}, 1)}});
  REQUIRE(flowers.size() == 4);
  CHECK(flowers[0].target.ok());
  CHECK(flowers[0].target.arm_mm == cv::Vec3d{1, 0, 502});
  CHECK(flowers[0].stop == 1);
  CHECK(flowers[0].views == 3);
  CHECK(flowers[1].target.status == Status::uncertain);
  CHECK(flowers[2].target.status == Status::other_class);
  CHECK(flowers[3].target.status == Status::out_of_reach);
}

TEST_CASE("two boxes from one stop do not confirm each other") {
  const auto flowers = floret::fuse(Rig::load("msdp-net"), {{view_at({0, 0, 500}, 2.3), view_at({3, 0, 500}, 2.4)}});
  REQUIRE(flowers.size() == 1);
  CHECK(flowers[0].views == 1);
  CHECK(flowers[0].target.status == Status::uncertain);
}

TEST_CASE("a swaying flower is moving, and a breeze only widens σ") {
  const Rig rig = Rig::load("msdp-net");
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random{seed};
    std::vector<std::string> notes;
    Stops windy = swaying_row(random.uniform(9, 15), random);
    windy[0].push_back(view_at({450, 0, 500}));  // one view cannot show that it moves, but its neighbours do
    const auto flowers = fuse(rig, windy, notes);
    CHECK(count_of(flowers, Status::moving) == std::ssize(flowers));
    CHECK(notes.size() == 1);
    CHECK(count_of(floret::fuse(rig, swaying_row(1.5, random)), Status::ok) == 10);
  }
  Random random{1};
  CHECK(floret::fuse(rig, swaying_row(2.5, random))[0].target.arm_sigma_mm[0] > 0.8);

  Stops brushed = swaying_row(0, random);
  brushed[2][4].arm_mm[1] += 8;
  const auto flowers = floret::fuse(rig, brushed);
  CHECK(flowers[4].target.status == Status::moving);
  CHECK(count_of(flowers, Status::ok) == 9);
}

TEST_CASE("a box over half a flower, or over two, gives way to a whole one or is withheld") {
  const Rig rig = Rig::load("msdp-net");
  for (const float width : {15.F, 60.F}) {
    Random random{1};
    Stops stops = swaying_row(0, random);
    for (const int flower : {2, 5}) {
      stops[0][flower] = view_at(stops[0][flower].arm_mm + cv::Vec3d{7.5, 0, 0}, 0.3);
      stops[0][flower].detection.box.x2 = width;
    }
    stops[1][5].status = Status::hidden;
    stops[2][5].status = Status::hidden;
    const auto flowers = floret::fuse(rig, stops);
    REQUIRE(flowers.size() == 10);
    CHECK(flowers[2].target.ok());
    CHECK(flowers[2].target.arm_mm[0] == -240);
    CHECK(flowers[5].target.status == Status::uncertain);
  }
}

}  // namespace floret::robot
