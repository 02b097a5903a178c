// Calibrations and frames as makers and drivers really hand them out.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>
#include <opencv2/calib3d.hpp>

#include "core/json.hpp"
#include "core/random.hpp"
#include "image/image.hpp"
#include "stereo/board_fit.hpp"
#include "stereo/chessboard.hpp"
#include "stereo/rig_file.hpp"
#include "stereo/scenes.hpp"
#include "support/boards.hpp"
#include "support/files.hpp"

namespace floret::stereo {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr double wall_mm = 600;
constexpr double wall_baseline_mm = 70;

/// A textured wall at wall_mm, through any lens, from `x_mm` along it.
cv::Mat wall_through(const RawCamera& lens, cv::Size size, double x_mm) {
  cv::Mat texture(800, 800, CV_8UC3);
  cv::RNG(2).fill(texture, cv::RNG::UNIFORM, 0, 256);
  cv::GaussianBlur(texture, texture, {}, 1.5);
  texture.convertTo(texture, CV_8U, 4, -384);
  cv::Mat2f places(size);
  for (int y = 0; y < size.height; ++y)
    for (int x = 0; x < size.width; ++x) places(y, x) = cv::Vec2f(x, y);
  const cv::Mat list = places.reshape(2, 1);
  if (lens.fisheye)
    cv::fisheye::undistortPoints(list, list, lens.matrix, lens.distortion);
  else
    cv::undistortPoints(list, list, lens.matrix, lens.distortion, cv::noArray(), cv::noArray(),
                        {cv::TermCriteria::COUNT, 20, 0});
  constexpr double texels_per_mm = 0.6;
  for (cv::Vec2f& place : places) place = (place * wall_mm + cv::Vec2f(x_mm, 0)) * texels_per_mm;
  cv::Mat image;
  cv::remap(texture, image, places, {}, cv::INTER_CUBIC, cv::BORDER_WRAP);
  return image;
}

/// The largest error of boxes across that wall, all of which must be located.
double worst_wall_error_mm(const StereoCalibration& believed, const RawCamera& lens) {
  const Locator locator{{believed}};
  const cv::Size size = believed.size;
  std::vector<Detection> boxes;
  for (const float across : {0.3F, 0.55F, 0.8F})
    for (const float down : {0.25F, 0.7F})
      boxes.push_back(test::disc_box({across * size.width, down * size.height}, 16));
  const StereoFrame frame = locator.rectify(wall_through(lens, size, 0), wall_through(lens, size, wall_baseline_mm));
  double worst_mm = 0;
  for (const Target& target : locator.locate(frame, boxes)) {
    REQUIRE(target.ok());
    worst_mm = std::max(worst_mm, std::abs(target.camera_mm[2] - wall_mm));
  }
  return worst_mm;
}

StereoCalibration zed_file(const std::string& mode, const RawCamera& lens, const std::string& coefficients,
                           cv::Size size) {
  const cv::Matx33d& m = lens.matrix;
  std::string text = fmt::format("[STEREO]\nBaseline={1}\nRX_{0}=0\nCV_{0}=0\nRZ_{0}=0\n", mode, wall_baseline_mm);
  for (const char* side : {"LEFT", "RIGHT"})
    text += fmt::format("[{}_CAM_{}]\nfx={}\nfy={}\ncx={}\ncy={}\n{}\n", side, mode, m(0, 0), m(1, 1), m(0, 2), m(1, 2),
                        coefficients);
  return StereoCalibration::parse({{"SN7.conf", text}}, size);
}

std::string opencv_text(const RawCamera& lens, const std::string& more) {
  return fmt::format("K1: [{0}]\nK2: [{0}]\nD1: [{1}]\nD2: [{1}]\nR: [1,0,0,0,1,0,0,0,1]\nT: [-{2},0,0]\n{3}\n",
                     fmt::join(lens.matrix.val, ","), fmt::join(lens.distortion, ","), wall_baseline_mm, more);
}

const cv::Size zed_vga{672, 376};
const cv::Matx33d zed_matrix{360, 0, 333, 0, 360, 190, 0, 0, 1};

}  // namespace

TEST_CASE("a fisheye is read as one, or its file is refused") {
  const RawCamera fisheye{zed_matrix, {-0.03, 0.02, -0.02, 0.01}, true};
  for (const char* zeros : {"", "\np1=0\np2=0"})
    CHECK(worst_wall_error_mm(
              zed_file("VGA", fisheye, std::string("k1=-0.03\nk2=0.02\nk3=-0.02\nk4=0.01") + zeros, zed_vga), fisheye) <
          2);
  const auto opencv_file = [&](const std::string& more) {
    return StereoCalibration::parse({{"c.yml", opencv_text(fisheye, more)}}, zed_vga);
  };
  CHECK_THROWS_WITH(opencv_file(""), ContainsSubstring("may be a fisheye's") && ContainsSubstring("distortion_model"));
  CHECK(worst_wall_error_mm(opencv_file("distortion_model: fisheye"), fisheye) < 2);
  CHECK_THROWS_WITH(worst_wall_error_mm(opencv_file("distortion_model: plumb_bob"), fisheye),
                    ContainsSubstring("the calibration does not fit"));
}

TEST_CASE("a ZED X's modes are read") {
  const RawCamera lens{{370, 0, 478, 0, 370, 303, 0, 0, 1}, {-0.01, -0.03, 0, 0, 0.008}};
  CHECK(worst_wall_error_mm(zed_file("SVGA", lens, "k1=-0.01\nk2=-0.03\nk3=0.008", {960, 600}), lens) < 2);
  CHECK(zed_file("FHD1200", {{740, 0, 955, 0, 740, 606, 0, 0, 1}}, "k1=0\nk2=0", {1920, 1200}).left.rectified.fx ==
        740);
}

TEST_CASE("a calibration that states no size is refused for the neighbouring sizes") {
  const CalibrationText file{"c.yml", opencv_text({{900, 0, 644, 0, 900, 357, 0, 0, 1}, {0, 0, 0, 0, 0}}, "")};
  CHECK(StereoCalibration::parse({file}, cv::Size{1280, 720}).size.height == 720);
  for (const cv::Size size : {cv::Size{1280, 800}, {1280, 960}, {1600, 900}, {1024, 576}})
    CHECK_THROWS_WITH(StereoCalibration::parse({file}, size), ContainsSubstring("add the size at which it was made"));
}

TEST_CASE("frames that a driver has rectified are refused, unless they are declared") {
  const RawCamera lens{zed_matrix, {-0.17, 0.026, 0, 0, 0}};
  const StereoCalibration zed = zed_file("VGA", lens, "k1=-0.17\nk2=0.026", zed_vga);
  const RawCamera driver{cv::getOptimalNewCameraMatrix(lens.matrix, lens.distortion, zed_vga, 0)};
  const double focal_px = std::max(driver.matrix(0, 0), driver.matrix(1, 1));
  const RawCamera square{{focal_px, 0, 333, 0, focal_px, 190, 0, 0, 1}};
  CHECK_THROWS_WITH(worst_wall_error_mm(zed, square),
                    ContainsSubstring("rows do not agree") && ContainsSubstring("--rectified"));
  CHECK(worst_wall_error_mm(zed.for_rectified_images(), square) < 4);

  const auto opencv_file = [&](const std::string& more) {
    return StereoCalibration::parse({{"c.yml", opencv_text(lens, more)}}, zed_vga).for_rectified_images();
  };
  CHECK_THROWS_WITH(opencv_file(""), ContainsSubstring("P1 and P2"));
  CHECK(worst_wall_error_mm(
            opencv_file("P1: [300,0,330,0, 0,300,185,0, 0,0,1,0]\nP2: [300,0,330,-21000, 0,300,185,0, 0,0,1,0]"),
            {{300, 0, 330, 0, 300, 185, 0, 0, 1}}) < 2);

  // The arm must get the same point, though the camera's frame turns.
  Rig rig = Rig::load("demo");
  rig.camera.driver_rectified = {rig.camera.left.rectified, rig.camera.right.rectified};
  const cv::Vec3d point_mm{100, 50, 600};
  CHECK(cv::norm(rig.for_rectified_images().arm.from_camera(rig.camera.left.rectified_from_raw * point_mm, 5) -
                 rig.arm.from_camera(point_mm, 5)) < 1e-3);
}

TEST_CASE("a saved rig keeps its own rectification and its uncertainty") {
  Rig rig = Rig::load("demo");
  rig.camera.left.rectified.cx += 11;
  rig.camera.sigma = {0.4, 0.002, 0.003};
  const Rig reread = parse_rig(rig_json(rig), "rig", {});
  CHECK(reread.camera.left.rectified.cx == rig.camera.left.rectified.cx);
  CHECK(std::abs(reread.camera.baseline_mm - rig.camera.baseline_mm) < 1e-9);
  CHECK(reread.camera.sigma.disparity_px == 0.4);
  const TemporaryFolder folder;
  rig.camera.save(folder / "c.xml");
  CHECK(StereoCalibration::load({folder / "c.xml"}).sigma.focal == 0.003);
}

TEST_CASE("a rig file of version 1 opens as it did") {
  Json file = read_json(test::source_file("tests/formats/rig-1/rig.json"));
  file["camera"].erase("format_version");
  file["camera"]["D1"].erase(4);
  const Rig rig = parse_rig(file, "rig", {});
  CHECK(cv::norm(rig.arm.from_camera({10, 20, 500}, 200) - cv::Vec3d{-310, 110, 500}) < 1e-6);
  CHECK_FALSE(rig.camera.left.raw.fisheye);
  CHECK_FALSE(parse_rig(rig_json(rig), "saved again", {}).can.cycle_frames);
}

TEST_CASE("a square board calibrates at any roll") {
  const TemporaryFolder folder;
  const auto files = test::write_board_pairs(folder);
  const ChessboardSummary summary = calibrate_stereo(files[0], files[1], {{6, 6}, 20});
  CHECK(summary.rms_px < 0.3);
  CHECK(std::abs(summary.calibration.baseline_mm - 50) < 0.5);
}

TEST_CASE("a calibration's stated uncertainty is of the size of its errors") {
  const cv::Matx33d matrix{600, 0, 320, 0, 600, 240, 0, 0, 1};
  cv::Vec3d squared_errors;
  cv::Vec3d variances;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Random random{seed};
    BoardViews views{{640, 480}};
    for (int i = 0; i < 30; ++i) views.points_mm.emplace_back(cv::Point3i{i % 6 * 50 - 125, i / 6 * 50 - 100, 0});
    for (int pair = 0; pair < 8; ++pair) {
      const cv::Vec3d turn{random.uniform(-0.6, 0.6), random.uniform(-0.6, 0.6), 0};
      const cv::Vec3d place_mm{random.uniform(-60, 120), random.uniform(-60, 60), random.uniform(500, 700)};
      for (const int eye : {0, 1}) {
        Corners& pixels = views.pixels.at(eye).emplace_back();
        cv::projectPoints(views.points_mm, turn, place_mm - cv::Vec3d(60 * eye, 0, 0), matrix, cv::noArray(), pixels);
        for (cv::Point2f& pixel : pixels) pixel += cv::Point2f(random.normal(0, 0.2), random.normal(0, 0.2));
      }
    }
    const StereoCalibration found = fit_board_views(views).calibration;
    const auto slope_of = [](const Eye& eye, float x) {
      Corners point{{x, 260}};
      cv::undistortPoints(point, point, eye.raw.matrix, eye.raw.distortion, eye.rectified_from_raw);
      return point[0].x;
    };
    const cv::Vec3d errors{found.left.rectified.fx * (slope_of(found.left, 400) - slope_of(found.right, 340)) - 60,
                           found.baseline_mm / 60 - 1, found.left.rectified.fx / 600 - 1};
    const cv::Vec3d sigmas{found.sigma.disparity_px, found.sigma.baseline, found.sigma.focal};
    squared_errors += errors.mul(errors);
    variances += sigmas.mul(sigmas);
  }
  for (const int part : {0, 1, 2}) {
    const double error_per_sigma = std::sqrt(squared_errors[part] / variances[part]);
    CAPTURE(part, error_per_sigma);
    CHECK((error_per_sigma > 0.3 && error_per_sigma < 1.5));
  }
}

}  // namespace floret::stereo
