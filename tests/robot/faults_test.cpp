#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "robot/rows.hpp"

namespace floret::robot {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::is_fault, test::RowPlayer, test::scan_row, test::score_row, test::short_rig;

cv::Mat with_noise(const cv::Mat& image, int seed) {
  cv::Mat noise(image.size(), CV_16SC3);
  cv::RNG(seed).fill(noise, cv::RNG::NORMAL, 0, 2);
  cv::Mat result;
  cv::add(image, noise, result, cv::noArray(), CV_8U);
  return result;
}

cv::Mat moved_by(const cv::Mat& image, cv::Point2d shift_px) {
  cv::Mat result;
  cv::warpAffine(image, result, cv::Matx23d{1, 0, shift_px.x, 0, 1, shift_px.y}, image.size(), cv::INTER_CUBIC,
                 cv::BORDER_REPLICATE);
  return result;
}

/// A calibration that is off stands for a camera that has changed since.
Rig miscalibrated(Rig rig, const cv::Vec3d& right_turn, double left_zoom, double right_zoom, double baseline_factor) {
  const StereoCalibration& camera = rig.camera;
  cv::Matx33d turn;
  cv::Rodrigues(right_turn, turn);
  const cv::Matx33d right_from_rectified = turn * camera.right.rectified_from_raw.t();
  const auto zoomed = [](RawCamera raw, double zoom) {
    raw.matrix(0, 0) *= zoom;
    raw.matrix(1, 1) *= zoom;
    return raw;
  };
  rig.camera = StereoCalibration::from_extrinsics(
      camera.size, zoomed(camera.left.raw, left_zoom), zoomed(camera.right.raw, right_zoom),
      right_from_rectified * camera.left.rectified_from_raw,
      right_from_rectified * cv::Vec3d{-baseline_factor * camera.baseline_mm, 0, 0});
  return rig;
}

void check_withheld(const Rig& rig, std::vector<synth::StopPhoto> photos, Fault cause, const std::string& words) {
  test::RecordingRail rail;
  test::RecordingBus bus;
  test::RowPlayer player(rig, std::move(photos));
  CHECK_THROWS_MATCHES(player.scanner(&rail, &bus).run_cycle(), RigFault, test::is_fault(cause, words));
  CHECK(bus.frames.empty());
  CHECK(rail.stops == 1);
}

std::string notes_of(const ScanCycle& cycle) { return fmt::to_string(fmt::join(cycle.notes, "\n")); }

}  // namespace

TEST_CASE("frames that are stale, out of order or blind withhold the cycle and name the cause") {
  const Rig rig = test::short_rig();
  const std::vector<synth::StopPhoto> row = synth::RowCamera(rig).photograph(5, 0).stops;
  const auto in_order = [&](std::initializer_list<int> order) {
    std::vector<synth::StopPhoto> photos;
    for (const int stop : order) {
      const int seed = static_cast<int>(photos.size()) + 1;
      photos.push_back({with_noise(row[stop].left, seed), with_noise(row[stop].right, -seed), row[stop].boxes});
    }
    return photos;
  };
  check_withheld(rig, {row[0], row[1], row[1], row[1]}, Fault::frozen, "at stop 2, the left image");
  check_withheld(rig, in_order({0, 1, 1, 1}), Fault::stalled, "the view at stop 2 is that of stop 1");
  check_withheld(rig, in_order({0, 1, 1, 3}), Fault::stalled, "the view at stop 2");
  check_withheld(rig, in_order({3, 2, 1, 0}), Fault::rail_direction, "mm backwards");
  check_withheld(rig, in_order({0, 2, 3, 0}), Fault::rail_scale, "where it should have moved 110.0");
  std::vector<synth::StopPhoto> late = in_order({3, 0, 1, 2});
  late[0] = synth::RowCamera(rig).photograph(6, 0).stops[3];
  check_withheld(rig, late, Fault::out_of_step, "stops 0 and 1");

  const auto with_right_eye = [&](const cv::Mat& image) {
    std::vector<synth::StopPhoto> photos = row;
    photos[2].right = image;
    return photos;
  };
  const auto plain = [&](int level) {
    return with_noise(cv::Mat(rig.camera.size, CV_8UC3, cv::Scalar::all(level)), 1);
  };
  check_withheld(rig, with_right_eye(row[1].right), Fault::frozen, "the right image");
  check_withheld(rig, with_right_eye(plain(12)), Fault::exposure, "the right image is dark");
  check_withheld(rig, with_right_eye(plain(120)), Fault::exposure, "is blank");
  check_withheld(rig, with_right_eye(plain(255)), Fault::exposure, "is washed out");
  check_withheld(rig, with_right_eye(late[0].right), Fault::eyes_differ, "almost nothing");
  check_withheld(rig, with_right_eye(moved_by(row[2].right, {0, 9})), Fault::calibration, "rows do not agree");

  // A capped lens shows no flowers, but neither does an empty row.
  std::vector<synth::StopPhoto> empty = row;
  for (synth::StopPhoto& photo : empty) photo.boxes.clear();
  CHECK(test::scan_row(rig, empty).flowers.empty());
  empty[0].left = plain(5);
  empty[0].right = empty[0].left;
  check_withheld(rig, empty, Fault::exposure, "is the lens capped");

  // Stops that share no view cannot vouch for each other, but must not show the same one.
  Rig sparse = rig;
  sparse.rail.stops_mm = {55, 825};
  CHECK_THAT(notes_of(test::scan_row(sparse, {row[0], late[0]})), ContainsSubstring("stop 1 could not be checked"));
  check_withheld(sparse, in_order({0, 0}), Fault::stalled, "770.0 mm");
}

TEST_CASE("what the images determine is corrected and said") {
  const Rig rig = test::short_rig();
  const synth::RowPhotos row = synth::RowCamera(rig).photograph(7, 0);
  const ScanCycle healthy = test::scan_row(rig, row.stops);
  CHECK(healthy.notes.empty());
  const auto check_corrected = [&](const Rig& believed, const std::vector<synth::StopPhoto>& photos,
                                   const std::string& note) {
    const ScanCycle cycle = test::scan_row(believed, photos);
    const PositionScore score = test::score_row(rig, cycle, row);
    CAPTURE(note);
    CHECK_THAT(notes_of(cycle), ContainsSubstring(note));
    CHECK(score.sent >= 5);
    CHECK(score.sent == test::score_row(rig, healthy, row).sent);
    CHECK(score.wrong == 0);
    CHECK(cv::norm(score.mean_error_mm(), cv::NORM_INF) < 1);
    return cycle;
  };
  check_corrected(rig, row.stops, "");

  Rig lost_steps = rig;
  lost_steps.rail.stops_mm = {55, 165, 283, 393};
  const ScanCycle slipped = check_corrected(lost_steps, row.stops, "mm on its way to stop 2");
  for (const int stop : {0, 1, 2, 3}) CHECK(std::abs(slipped.rail_mm[stop] - rig.rail.stops_mm[stop]) < 0.5);

  for (const double degrees : {-0.07, 0.06})
    check_corrected(miscalibrated(rig, {0, degrees * CV_PI / 180, 0}, 1, 1, 1), row.stops,
                    "the eyes have turned by 0.0");
  check_corrected(miscalibrated(rig, {0.0015, 0, 0}, 1, 1, 1), row.stops, "rows are up to 1.");

  std::vector<synth::StopPhoto> shaken = row.stops;
  for (const int stop : {0, 1, 2, 3})
    shaken[stop].right = moved_by(shaken[stop].right, {stop % 3 == 0 ? 1.25 : -1.25, 0});
  check_corrected(rig, shaken, "expose at different moments");
}

TEST_CASE("what the images cannot decide is withheld") {
  const Rig rig = test::short_rig();
  const synth::RowPhotos row = synth::RowCamera(rig).photograph(7, 0);
  for (const auto& [left_zoom, right_zoom] : {std::pair{1.007, 1.0}, {1.0, 0.993}}) {
    const ScanCycle cycle = test::scan_row(miscalibrated(rig, {}, left_zoom, right_zoom, 1), row.stops);
    CHECK_THAT(notes_of(cycle), ContainsSubstring("focal length has changed"));
    CHECK(test::score_row(rig, cycle, row).wrong == 0);
  }
  check_withheld(miscalibrated(rig, {}, 1, 1, 1.02), row.stops, Fault::rail_scale, "% too long");

  check_withheld(miscalibrated(rig, {0, 0.0037, 0}, 1, 1, 1), row.stops, Fault::calibration, "too far to correct");

  Rig wrong_lead = rig;
  for (double& stop_mm : wrong_lead.rail.stops_mm) stop_mm *= 2;
  check_withheld(wrong_lead, row.stops, Fault::rail_scale, "rail.microsteps");
  for (const double radians : {0.012, 0.08}) {
    Rig turned = rig;
    turned.arm.rail_axis = {std::cos(radians), std::sin(radians), 0};
    check_withheld(turned, row.stops, Fault::rail_direction, "turned on its mount");
  }
}

TEST_CASE("σ covers the errors of a calibration that is off by its stated uncertainty") {
  Rig rig = test::short_rig();
  rig.rail.stops_mm.resize(3);
  std::vector<synth::RowPhotos> rows;
  for (const int row : {0, 1, 2}) rows.push_back(synth::RowCamera(rig).photograph(11, row));
  const CalibrationSigma sigma = rig.camera.sigma;
  Random random{1};
  PositionScore scanned;
  int depths = 0;
  int covered_depths = 0;
  for (int trial = 0; trial < 120; ++trial) {
    const double turn = random.normal(0, sigma.disparity_px) / rig.camera.left.rectified.fx;
    const double zoom = random.normal(1, sigma.focal);
    const Rig believed = miscalibrated(rig, {0, turn, 0}, zoom, zoom, random.normal(1, sigma.baseline));
    const synth::RowPhotos& row = rows[trial % rows.size()];
    score_cycle(rig, test::scan_row(believed, row.stops).flowers, {true, row.flowers}, row.flowers[0].cycle, scanned);

    // One frame has no rail to correct it by.
    const Locator locator{believed};
    const synth::StopPhoto& photo = row.stops[0];
    std::vector<Detection> boxes = photo.boxes;
    for (Detection& box : boxes) box.box = locator.rectify_box(box.box);
    const auto targets = locator.locate(locator.rectify(photo.left, photo.right), boxes);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!targets[i].measured()) continue;
      ++depths;
      const double error_mm = targets[i].arm_mm[2] - row.flowers[photo.flowers[i]].views[0].arm_mm[2];
      covered_depths += std::abs(error_mm) <= 2 * targets[i].arm_sigma_mm[2];
    }
  }
  CHECK(scanned.within_two_sigma() > 0.92);
  // The same few boxes recur, so only the depths show whether σ is too wide as well.
  double squares = 0;
  for (std::size_t i = 0; i < scanned.errors_mm.size(); ++i)
    squares += std::pow(scanned.errors_mm[i][2] / scanned.sigmas_mm[i][2], 2);
  const double error_per_sigma = std::sqrt(squares / scanned.errors_mm.size());
  CHECK(error_per_sigma > 0.7);
  CHECK(error_per_sigma < 1.15);
  REQUIRE(depths > 150);
  CHECK(covered_depths > 0.9 * depths);
}

TEST_CASE("depth images stand in for the right eye, and are checked against the rail too") {
  // A sloping, textured floor, which a pinhole sees as a homography of the texture.
  const RawCamera pinhole{{500, 0, 239.5, 0, 500, 159.5, 0, 0, 1}};
  Rig rig{StereoCalibration::from_extrinsics({480, 320}, pinhole, pinhole, cv::Matx33d::eye(), {-80, 0, 0})};
  rig.rail = {.travel_mm = 300, .stops_mm = {0, 100, 200}};
  cv::Mat texture(900, 1400, CV_8UC3);
  cv::RNG(3).fill(texture, cv::RNG::UNIFORM, 0, 256);
  cv::GaussianBlur(texture, texture, {}, 1.5);
  texture.convertTo(texture, CV_8U, 4, -384);
  constexpr double slope = 0.6;
  struct FloorCamera : Camera {
    std::deque<StereoPair> pairs;
    std::optional<StereoPair> capture() override {
      StereoPair pair = pairs.at(0);
      pairs.pop_front();
      return pair;
    }
  } camera;
  for (const double x_mm : {0, 100, 191}) {
    StereoPair& pair = camera.pairs.emplace_back(cv::Mat(), cv::Mat(), cv::Mat1f(320, 480));
    const cv::Matx33d camera_from_texture{1, 0, -500 - x_mm, 0, 1, -450, 0, slope, 600 - slope * 450};
    cv::warpPerspective(texture, pair.left, pinhole.matrix * camera_from_texture, {480, 320});
    for (int y = 0; y < 320; ++y) pair.depth_mm.row(y) = 600 / (1 - slope * (y - 159.5) / 500);
  }
  int stop = 0;
  const auto box_at_last_stop = [&](const cv::Mat&) {
    return ++stop == 3 ? std::vector<Detection>{{{225, 145, 255, 175}, 1}} : std::vector<Detection>{};
  };
  const ScanCycle cycle = Scanner(Locator{rig}, box_at_last_stop, camera).run_cycle().value();
  CHECK_THAT(notes_of(cycle), ContainsSubstring("on its way to stop 2"));
  REQUIRE(cycle.flowers.size() == 1);
  CHECK(cv::norm(cycle.flowers[0].target.arm_mm - cv::Vec3d{191, 0, 600}) < 1);
}

TEST_CASE("a rig's check names what is off, and sends no target") {
  Rig rig = test::short_rig();
  rig.can.cycle_frames = true;
  const std::vector<synth::StopPhoto> row = synth::RowCamera(rig).photograph(7, 0).stops;
  test::RecordingRail rail;
  test::RecordingBus bus;
  const auto not_passed = [&](const Rig& believed, const std::vector<synth::StopPhoto>& photos,
                              Bus* given_bus = nullptr) {
    std::string names;
    for (const RigCheck& check : test::RowPlayer(believed, photos).scanner(&rail, given_bus).check_rig())
      if (check.passed != true) names += check.name + (check.passed ? " " : "? ");
    return names;
  };
  CHECK(not_passed(rig, row, &bus).empty());
  CHECK_FALSE(bus.frames.empty());
  for (const CanFrame& frame : bus.frames) CHECK(frame.id == 0x184);

  CHECK(not_passed(miscalibrated(rig, {0, 0.0012, 0}, 1, 1, 1), row) == "alignment bus? ");
  CHECK(not_passed(rig, {row.rbegin(), row.rend()}) == "alignment? motion bus? ");
  std::vector<synth::StopPhoto> blurred = row;
  for (synth::StopPhoto& photo : blurred) {
    photo.right = photo.right.clone();
    cv::GaussianBlur(photo.right, photo.right, {}, 3);
  }
  CHECK_THAT(not_passed(rig, blurred), Catch::Matchers::StartsWith("focus "));
  blurred[1].left = row[1].left / 20;
  CHECK_THAT(not_passed(rig, blurred), Catch::Matchers::StartsWith("exposure "));
}

}  // namespace floret::robot
