#include "stereo/hand_eye.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/calib3d.hpp>

#include "core/random.hpp"

namespace floret::stereo {
namespace {

using Catch::Matchers::ContainsSubstring;

std::vector<PointPair> measured_pairs(const Arm& arm, Random& random, double depth_spread_mm = 400) {
  std::vector<PointPair> pairs;
  for (int i = 0; i < 24; ++i) {
    const cv::Vec3d camera_mm{random.uniform(-300, 300), random.uniform(-200, 200),
                              400 + random.uniform(0, depth_spread_mm)};
    const cv::Vec3d noise_mm{random.normal(0, 0.3), random.normal(0, 0.3), random.normal(0, 0.3)};
    const long pulses = 15000L * (i % 4);
    pairs.push_back({camera_mm,
                     arm.arm_from_camera * camera_mm + arm.camera_home_mm + arm.rail_axis * (pulses / 50.0) + noise_mm,
                     pulses, "line " + std::to_string(i)});
  }
  return pairs;
}

}  // namespace

TEST_CASE("hand-eye calibration recovers any axes, of either hand") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random{seed};
    const auto any_vector = [&] { return cv::Vec3d{random.normal(), random.normal(), random.normal()}; };
    cv::Matx33d rotation;
    cv::Rodrigues(any_vector(), rotation);
    const Arm real{rotation * (seed % 2 == 0 ? 1 : -1), 300 * any_vector(), cv::normalize(any_vector())};
    const HandEyeSummary fit = calibrate_hand_eye(Rig::load("msdp-net"), measured_pairs(real, random));
    CHECK(cv::norm(fit.arm.arm_from_camera - real.arm_from_camera) < 3e-3);
    CHECK(cv::norm(fit.arm.rail_axis - real.rail_axis) < 2e-3);
    CHECK(cv::norm(fit.arm.camera_home_mm - real.camera_home_mm) < 1.5);
    CHECK(std::abs(fit.rms_mm - 0.3 * std::sqrt(3)) < 0.15);
  }
}

TEST_CASE("hand-eye calibration refuses points that cannot be right") {
  Random random{1};
  Rig rig = Rig::load("msdp-net");
  auto pairs = measured_pairs({}, random);
  CHECK_THROWS_WITH(calibrate_hand_eye(rig, measured_pairs({}, random, 2)), ContainsSubstring("of a plane"));
  rig.rail.microsteps = 8;
  CHECK_THROWS_WITH(calibrate_hand_eye(rig, pairs), ContainsSubstring("8 times as far"));
  rig.rail.microsteps = 1;
  pairs[5].arm_mm[1] += 40;
  CHECK_THROWS_WITH(calibrate_hand_eye(rig, pairs), ContainsSubstring("line 5: this pair"));
  for (PointPair& pair : pairs) pair.rail_pulses = 100;
  CHECK_THROWS_WITH(calibrate_hand_eye(rig, pairs), ContainsSubstring("rail positions well apart"));
}

TEST_CASE("point pairs are read as spreadsheets save them") {
  const std::string header = "camera_x_mm,camera_y_mm,camera_z_mm,arm_x_mm,arm_y_mm,arm_z_mm,rail_pulses\n";
  for (const std::string& text :
       {header + "1.5,-2,3,4,5,6,700",
        std::string("Bench, day 2\r\n\r\nNote;Rail pulses;Camera X (mm);Camera Y;Camera Z;Arm X;Arm Y;Arm Z\r\n"
                    "\"a;\"\"b\"\"\";700;1,5;-2;3;4;5;6\r\n;;;\r\n")}) {
    const auto pairs = parse_point_pairs(text, "p");
    REQUIRE(pairs.size() == 1);
    CHECK(pairs[0].camera_mm == cv::Vec3d{1.5, -2, 3});
    CHECK(pairs[0].arm_mm == cv::Vec3d{4, 5, 6});
    CHECK(pairs[0].rail_pulses == 700);
  }
  CHECK_THROWS_WITH(parse_point_pairs(header + "1,2,3,4,,6,7", "p"), ContainsSubstring("p:2: arm_y_mm is ''"));
  CHECK_THROWS_WITH(parse_point_pairs(header + "1,2,3,4,5,6,\"25,000\"", "p"), ContainsSubstring("thousands"));
  CHECK_THROWS_WITH(parse_point_pairs(header + "# note\n#N/A,2,3,4,5,6,7", "p"), ContainsSubstring("p:3: camera_x_mm"));
  CHECK_THROWS_WITH(parse_point_pairs(header + "1,5,2,3,4,5,6,7", "p"), ContainsSubstring("more values"));
}

}  // namespace floret::stereo
