#include <floret/calibration.hpp>

#include <floret/error.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <opencv2/calib3d.hpp>

#include "core/json.hpp"
#include "core/random.hpp"
#include "image/image.hpp"
#include "stereo/chessboard.hpp"
#include "stereo/rectifier.hpp"
#include "stereo/rig_file.hpp"
#include "support/files.hpp"

namespace floret::stereo {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::string zed_text =
    "[LEFT_CAM_VGA]\r\nfx=350\r\nfy=\"351\"\r\ncx=340\r\ncy=190\r\nk1=-0.17\r\nk2=0.02\r\n\r\n"
    "[right_cam_vga]\r\nFX = 349\r\nfy=350\r\ncx=330\r\ncy=195\r\nk1=-0.16\r\nk2=0.03\r\np1=1e-3\r\n"
    "[STEREO]\r\nBaseLine=120\r\nTY=0.1\r\nTZ=9\r\nTZ_VGA=-0.4\r\nRX_VGA=0.01\r\nCV_VGA=-0.02\r\nRZ_VGA=0.005\r\n";
const cv::Size vga{672, 376};

std::string ros_text(const std::string& shift, const std::string& model = "plumb_bob") {
  return "image_width: 640\nimage_height: 480\ndistortion_model: " + model +
         "\ncamera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}\n"
         "distortion_coefficients: {rows: 1, cols: 4, data: [0.1, 0, 0, 0]}\n"
         "rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}\n"
         "projection_matrix: {rows: 3, cols: 4, data: [480, 0, 300, " +
         shift + ", 0, 480, 250, 0, 0, 0, 1, 0]}\n";
}

std::string replaced_once(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

cv::Point2d raw_pixel(const RawCamera& camera, const cv::Vec3d& turn, const cv::Vec3d& shift_mm,
                      const cv::Point3d& point_mm) {
  std::vector<cv::Point2d> pixels;
  if (camera.fisheye)
    cv::fisheye::projectPoints(std::vector{point_mm}, pixels, turn, shift_mm, camera.matrix, camera.distortion);
  else
    cv::projectPoints(std::vector{point_mm}, turn, shift_mm, camera.matrix, camera.distortion, pixels);
  return pixels[0];
}

/// Points projected through the raw cameras must land on one rectified row, at the disparity of their depth.
void check_triangulates(const StereoCalibration& calibration, const cv::Vec3d& turn, const cv::Vec3d& shift_mm) {
  const Rectifier left(calibration.left, calibration.size);
  const Rectifier right(calibration.right, calibration.size);
  Random random{7};
  for (int i = 0; i < 20; ++i) {
    const cv::Vec3d point_mm{random.uniform(-100, 200), random.uniform(-150, 150), random.uniform(400, 900)};
    const cv::Point2f one = left.rectified_pixel(raw_pixel(calibration.left.raw, {}, {}, point_mm));
    const cv::Point2f other = right.rectified_pixel(raw_pixel(calibration.right.raw, turn, shift_mm, point_mm));
    CHECK(std::abs(one.y - other.y) < 0.01);
    CHECK(std::abs(calibration.depth_mm(one.x - other.x) - (calibration.left.rectified_from_raw * point_mm)[2]) < 0.05);
  }
}

}  // namespace

TEST_CASE("a ZED file is read in any case, and survives each format that floret writes") {
  const StereoCalibration zed = StereoCalibration::parse({{"SN1.conf", zed_text}}, vga);
  CHECK(zed.right.raw.distortion == std::vector<double>{-0.16, 0.03, 1e-3, 0, 0});
  check_triangulates(zed, {0.01, -0.02, 0.005}, {-120, 0.1, -0.4});
  const TemporaryFolder folder;
  for (const char* name : {"c.yaml", "c.xml", "c.json"}) {
    zed.save(folder / name);
    check_triangulates(StereoCalibration::load({folder / name}), {0.01, -0.02, 0.005}, {-120, 0.1, -0.4});
  }
  CHECK_THROWS_WITH(StereoCalibration::parse({{"z", zed_text}}, cv::Size{640, 480}), ContainsSubstring("is 640x480"));
  CHECK_THROWS_WITH(StereoCalibration::parse({{"z", zed_text}}, cv::Size{1280, 720}),
                    "z: the key LEFT_CAM_HD.fx is missing");

  const std::string rational = "k1=1.5\nk2=2\nk3=3\nk4=1.7\nk5=2.2\nk6=3.5\np1=0.001\np2=0.002\n";
  const auto newer =
      StereoCalibration::parse({{"z", zed_text + "[LEFT_DISTO]\n" + rational + "[RIGHT_DISTO]\n" + rational}}, vga);
  CHECK(newer.left.raw.distortion == std::vector<double>{1.5, 2, 0.001, 0.002, 3, 1.7, 2.2, 3.5});
}

TEST_CASE("a ZED file with all four modes rectifies in each") {
  const std::vector<std::tuple<std::string, cv::Size, double>> modes{
      {"2K", {2208, 1242}, 1400}, {"FHD", {1920, 1080}, 1400}, {"HD", {1280, 720}, 700}, {"VGA", vga, 350}};
  std::string lenses;
  std::string pose = "[STEREO]\nBaseline=120\n";
  for (const auto& [mode, size, focal] : modes) {
    for (const char* eye : {"LEFT", "RIGHT"})
      lenses += fmt::format("[{0}_CAM_{1}]\nfx={2}\nfy={2}\ncx={3}\ncy={4}\nk1=-0.17\nk2=0.03\n", eye, mode, focal,
                            0.51 * size.width, 0.52 * size.height);
    pose += fmt::format("RX_{0}=0.004\nCV_{0}={1}\nRZ_{0}=-0.003\n", mode, 1e-5 * size.height);
  }
  for (const auto& [mode, size, focal] : modes) {
    const StereoCalibration calibration = StereoCalibration::parse({{"SN1.conf", lenses + pose}}, size);
    CHECK(calibration.left.raw.matrix(0, 0) == focal);
    check_triangulates(calibration, {0.004, 1e-5 * size.height, -0.003}, {-120, 0, 0});
  }
}

TEST_CASE("ROS files are told apart by their projections") {
  for (const char* model : {"plumb_bob", "equidistant"}) {
    const auto pair = StereoCalibration::parse({{"r", ros_text("-57.6", model)}, {"l", ros_text("0", model)}});
    CHECK(std::abs(pair.baseline_mm - 120) < 1e-9);
    CHECK(pair.left.rectified.cx == 300);
    check_triangulates(pair, {}, {-120, 0, 0});
  }
  const auto read_with = [](const std::string& right) {
    StereoCalibration::parse({{"l", ros_text("0")}, {"r", right}});
  };
  CHECK_THROWS_WITH(read_with(ros_text("57.6")), ContainsSubstring("swapped"));
  CHECK_THROWS_WITH(read_with(ros_text("0")), ContainsSubstring("no baseline"));
  CHECK_THROWS_WITH(read_with(ros_text("-57.6", "other")), ContainsSubstring("distortion_model is 'other'"));
  CHECK_THROWS_WITH(read_with(replaced_once(ros_text("-57.6"), "rectification", "x")),
                    "r: the key rectification_matrix is missing");
  CHECK_THROWS_WITH(read_with(replaced_once(ros_text("-57.6"), "[480", "[7356")),
                    ContainsSubstring("rectification has failed"));
  CHECK_THROWS_WITH(StereoCalibration::parse({{"l", ros_text("0")}}), ContainsSubstring("two files"));
}

TEST_CASE("OpenCV's two files need a plausible size and unit") {
  const auto read_with = [](double tx, cv::Size size) {
    const int mode = cv::FileStorage::WRITE | cv::FileStorage::MEMORY;
    const cv::Mat matrix(cv::Matx33d{500, 0, 320, 0, 500, 240, 0, 0, 1});
    const cv::Mat none = cv::Mat::zeros(1, 5, CV_64F);
    cv::FileStorage inner(".yml", mode);
    cv::FileStorage outer(".xml", mode);
    inner << "M1" << matrix << "D1" << none << "M2" << matrix << "D2" << none;
    outer << "R" << cv::Mat(cv::Matx33d::eye()) << "T" << cv::Mat(cv::Vec3d{tx, 0, 0});
    return StereoCalibration::parse({{"i", inner.releaseAndGetString()}, {"e", outer.releaseAndGetString()}}, size);
  };
  CHECK(read_with(-60, {640, 480}).baseline_mm == 60);
  CHECK(read_with(-0.0625, {640, 480}).baseline_mm == 62.5);
  CHECK_THROWS_WITH(read_with(-3.3, {640, 480}), ContainsSubstring("unit is unclear"));
  CHECK_THROWS_WITH(read_with(60, {640, 480}), ContainsSubstring("swapped"));
  CHECK_THROWS_WITH(read_with(-60, {1280, 960}), ContainsSubstring("far from the middle"));
}

TEST_CASE("a damaged calibration is read or refused as input") {
  const TemporaryFolder folder;
  std::vector<std::string> samples{zed_text};
  for (const char* name : {"c.yaml", "c.xml", "c.json"}) {
    StereoCalibration::parse({{"z", zed_text}}, vga).save(folder / name);
    samples.push_back(read_text(folder / name));
  }
  Random random{3};
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = samples[trial % samples.size()];
    text.replace(random.below(text.size()), random.below(4), random.below(3), static_cast<char>(random.below(128)));
    try {
      StereoCalibration::parse({{"damaged", text}}, vga).check();
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 500);
}

TEST_CASE("real cameras calibrate: a ZED from its factory file, and OpenCV's from photographs of a chessboard") {
  const fs::path zed = test::shared_file("data/stereo/zed/SN1010.conf");
  for (const cv::Size size : {cv::Size{2208, 1242}, {1920, 1080}, {1280, 720}, vga})
    check_triangulates(StereoCalibration::load({zed}, size), {0.00612931, 0.006799, -0.00194124}, {-120, 0, 0});

  std::vector<fs::path> left;
  std::vector<fs::path> right;
  for (const fs::path& file : image::list_images(test::shared_file("data/stereo/chessboard")))
    (file.filename().string().starts_with("left") ? left : right).push_back(file);
  const ChessboardSummary summary = calibrate_stereo(left, right, {{9, 6}, 25});
  CHECK(summary.rms_px <= 0.3);
  CHECK(std::abs(summary.calibration.baseline_mm - 83.2) <= 0.5);
  left.resize(4);
  right.resize(4);
  CHECK_THROWS_WITH(calibrate_stereo(right, left, {{9, 6}, 25}), ContainsSubstring("swapped"));
  std::swap(right[0], right[2]);
  CHECK_THROWS_WITH(calibrate_stereo(left, right, {{9, 6}, 25}), ContainsSubstring("paired in order"));
}

TEST_CASE("a rig file round-trips, finds its camera beside it and names its faults") {
  const TemporaryFolder folder;
  Rig::load("msdp-net-printed").save(folder / "rig.json");
  const Rig rig = Rig::load(folder / "rig.json");
  // Eq. 11 of the MSDP-Net paper, at N = 10000.
  CHECK(rig.arm.from_camera({10, 20, 500}, rig.rail.position_mm(10000)) ==
        cv::Vec3d{-10 - (500 - 10000 / 50.0), 110, -500});

  const auto load_with = [&](const char* patch) {
    Json config = read_json(folder / "rig.json");
    config.merge_patch(Json::parse(patch));
    return parse_rig(config, "rig", folder.path());
  };
  folder.write("SN1.conf", zed_text);
  CHECK(load_with(R"({"camera": {"files": ["SN1.conf"], "image_width": 672, "image_height": 376}})").camera.size ==
        vga);
  CHECK(load_with(R"({"rail": {"microsteps": 16}})").rail.pulses(125) == 100000);
  CHECK_THROWS_WITH(load_with(R"({"arm": {"reach_max_mm": null}})"), "rig: the key arm.reach_max_mm is missing");
  CHECK_THROWS_WITH(load_with(R"({"camera": {"D2": null}})"), "rig: camera: the key D2 is missing");
  CHECK_THROWS_WITH(load_with(R"({"format_version": 3})"), ContainsSubstring("format_version is 3"));
  CHECK_THROWS_WITH(load_with(R"({"rail": {"stops_mm": [1001]}})"), ContainsSubstring("outside the rail's travel"));
  CHECK_THROWS_WITH(load_with(R"({"rail": {"microstep": 2}})"), ContainsSubstring("did you mean 'rail.microsteps'"));
  CHECK_THROWS_WITH(load_with(R"({"arm": {"arm_from_camera": [2,0,0, 0,1,0, 0,0,1]}})"),
                    ContainsSubstring("orthogonal"));
}

}  // namespace floret::stereo
