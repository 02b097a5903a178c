#include <floret/locator.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

#include "core/random.hpp"
#include "image/image.hpp"
#include "stereo/boxes_file.hpp"
#include "stereo/scenes.hpp"
#include "support/files.hpp"

namespace floret::stereo {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::disc_box, test::disc_mask, test::Layer, test::layered_frame, test::plain_rig;

const cv::Scalar soil{90, 110, 130}, petal{30, 130, 200}, leaf{60, 150, 70};

test::Layer upright_leaf(double disparity_px, int left, int width) {
  test::Layer layer{disparity_px, leaf, cv::Mat1f(240, 480, 0.F)};
  layer.mask(cv::Rect(left, 60, width, 120)) = 1;
  return layer;
}

Target locate_flower(const Rig& rig, std::vector<test::Layer> front, int seed = 1) {
  const Locator locator{rig};
  front.insert(front.begin(), {{40, soil}, {100, petal, test::disc_mask({300, 120}, 20)}});
  return locator.locate(test::layered_frame(locator, front, seed), {test::disc_box({300, 120}, 20)})[0];
}

}  // namespace

TEST_CASE("a disc is located to a tenth of a pixel at any size, place and depth") {
  const Locator locator{test::plain_rig()};
  for (int seed = 1; seed <= 12; ++seed) {
    Random random{static_cast<std::uint64_t>(seed)};
    const double disparity_px = 55 + random.below(80 * 32) / 32.0;  // warpAffine shifts in 32nds
    const cv::Point centre{220 + random.below(190), 70 + random.below(100)};
    const int radius = 7 + random.below(45);
    const StereoFrame frame =
        test::layered_frame(locator, {{40, soil}, {disparity_px, petal, test::disc_mask(centre, radius)}}, seed);
    const Target target = locator.locate(frame, {test::disc_box(centre, radius)})[0];
    CAPTURE(seed, radius, disparity_px, target.disparity_px);
    REQUIRE(target.ok());
    CHECK(std::abs(target.disparity_px - disparity_px) < 0.1);
    const cv::Vec3d ray{(centre.x - 239.5) / 500, (centre.y - 119.5) / 500, 1};
    CHECK(cv::norm(target.camera_mm - ray * (50000 / target.disparity_px)) < 1e-3);
  }
}

TEST_CASE("a leaf over the centre yields the flower's depth or none, never its own") {
  int located = 0;
  for (const int width : {4, 8, 12, 20, 30, 36, 60}) {
    for (const bool compact : {false, true}) {
      // A leaf that fills the box looks like any wide surface, unless targets are known to be compact.
      if (width > 30 && !compact) continue;
      Rig rig = test::plain_rig();
      rig.locate.compact_targets = compact;
      const Target target = locate_flower(rig, {upright_leaf(106, 300 - width / 2, width)}, width);
      CAPTURE(width, compact, target.disparity_px);
      CHECK((target.status == Status::hidden || std::abs(target.disparity_px - 100) < 0.3));
      located += target.ok();
    }
  }
  CHECK(located >= 4);

  Rig paper = test::plain_rig();
  paper.locate.method = "dense";
  CHECK(std::abs(locate_flower(paper, {upright_leaf(106, 294, 12)}).disparity_px - 106) < 1);
}

TEST_CASE("a target that cannot be trusted says why") {
  Rig rig = test::plain_rig();
  const Locator locator{rig};
  const auto status_in = [&](const std::vector<test::Layer>& layers, const Detection& detection) {
    return locator.locate(test::layered_frame(locator, layers), {detection})[0].status;
  };
  CHECK(status_in({{.disparity_px = 80, .bgr = soil, .contrast = 0}}, test::disc_box({300, 120}, 20)) ==
        Status::no_texture);
  CHECK(status_in({{40, soil}}, test::disc_box({300, 120}, 20)) == Status::out_of_range);
  CHECK(status_in({{160, soil}}, test::disc_box({300, 120}, 20)) == Status::out_of_range);
  CHECK(status_in({{80, soil}}, test::disc_box({470, 120}, 20)) == Status::cropped);
  CHECK(status_in({{80, soil}}, {{NAN, 0, 1e30F, 9}}) != Status::ok);
  CHECK(status_in({{80, soil}}, test::disc_box({30, 120}, 20)) == Status::hidden);   // beyond the right eye's edge
  CHECK(locate_flower(rig, {upright_leaf(140, 318, 46)}).status == Status::hidden);  // covered in the right eye

  cv::Mat tile(240, 16, CV_8UC3);
  cv::RNG(1).fill(tile, cv::RNG::UNIFORM, 0, 255);
  const cv::Mat fence = cv::repeat(tile, 1, 30);
  CHECK(locator.locate(locator.rectify(fence, fence), {test::disc_box({300, 120}, 20)})[0].status == Status::ambiguous);

  rig.arm.tolerance_mm = 0.2;
  CHECK(locate_flower(rig, {}).status == Status::uncertain);
  rig.arm.reach_max_mm = {1000, 1000, 490};
  CHECK(locate_flower(rig, {}).status == Status::out_of_reach);
  rig.pick = {1};
  CHECK(locate_flower(rig, {}).status == Status::other_class);
}

TEST_CASE("the box of a hidden flower does not take the position of the one in front") {
  Rig rig = test::plain_rig();
  rig.locate.compact_targets = true;
  const Locator locator{rig};
  const StereoFrame frame = test::layered_frame(
      locator,
      {{40, soil}, {80, petal, test::disc_mask({308, 120}, 18)}, {100, petal, test::disc_mask({300, 120}, 22)}});
  const auto targets = locator.locate(frame, {test::disc_box({308, 120}, 18), test::disc_box({300, 120}, 22)});
  CHECK(targets[0].status == Status::hidden);
  CHECK(targets[1].ok());
}

TEST_CASE("of two boxes on one flower, the higher score gives its class") {
  Rig rig = test::plain_rig();
  rig.locate.compact_targets = true;
  const Locator locator{rig};
  const StereoFrame frame = test::layered_frame(locator, {{40, soil}, {100, petal, test::disc_mask({300, 120}, 20)}});
  for (const float shift : {0, 2}) {
    for (const int stronger : {0, 1}) {
      std::vector boxes{test::disc_box({300, 120}, 20, 0), test::disc_box({300 + shift, 120}, 20, 1)};
      boxes[1 - stronger].score = 0.4F;
      const auto targets = locator.locate(frame, boxes);
      CHECK(targets[stronger].ok());
      CHECK(targets[1 - stronger].status == Status::hidden);
    }
  }
}

TEST_CASE("rows that have drifted apart are brought together") {
  const Locator locator{test::plain_rig()};
  std::vector<Detection> boxes;
  for (int x = 150; x < 450; x += 30) boxes.push_back(test::disc_box(cv::Point(x, 120), 12));
  for (const Target& target : locator.locate(test::layered_frame(locator, {{80.25, soil}}, 1, -0.875), boxes))
    CHECK(std::abs(target.disparity_px - 80.25) < 0.1);
  // What moved the rows may have moved the columns as far.
  const auto depth_sigma_mm = [&](double row_error_px) {
    return locator.locate(test::layered_frame(locator, {{80.25, soil}}, 1, row_error_px), boxes)[0].sigma_mm[2];
  };
  CHECK(depth_sigma_mm(-0.875) > 4 * depth_sigma_mm(0));
  for (const double row_error_px : {4, -15})
    CHECK_THROWS_WITH(depth_sigma_mm(row_error_px), ContainsSubstring("the calibration does not fit these images"));
}

TEST_CASE("swapped eyes and foreign images are refused") {
  const Locator locator{test::plain_rig()};
  const StereoFrame frame = test::layered_frame(locator, {{80, soil}});
  CHECK_THROWS_WITH(locator.locate(locator.rectify(frame.raw_right, frame.raw_left), {test::disc_box({300, 120}, 20)}),
                    ContainsSubstring("swapped"));
  CHECK_THROWS_WITH(locator.rectify(frame.left, cv::Mat3b(120, 240)),
                    "the right image is 240x120, but the calibration is for 480x240");
  CHECK_THROWS_WITH(locator.rectify(cv::Mat1f(240, 480), frame.left), ContainsSubstring("8-bit"));
  CHECK_THROWS_WITH(locator.locate(frame, {}, 1), ContainsSubstring("outside the rail's travel"));
}

TEST_CASE("a depth image is read past holes and leaves") {
  const Locator locator{test::plain_rig()};
  const cv::Mat3b left(240, 480);
  cv::Mat1f depth_m(240, 480, 0.9F);
  depth_m.setTo(0.5, test::disc_mask({300, 120}, 20) > 0);
  depth_m(cv::Rect(295, 60, 10, 120)) = 0.42F;
  depth_m.row(118) = NAN;
  depth_m.row(119) = INFINITY;
  depth_m.row(121) = 0;
  depth_m(cv::Rect(50, 50, 100, 100)) = 0;
  const auto targets = locator.locate(locator.with_depth(left, depth_m, 1000),
                                      {test::disc_box({300, 120}, 20), test::disc_box({100, 100}, 20)});
  CHECK(cv::norm(targets[0].camera_mm - cv::Vec3d{60.5, 0.5, 500}) < 0.01);
  CHECK(targets[1].status == Status::no_depth);
  CHECK_THROWS_WITH(locator.with_depth(left, depth_m), ContainsSubstring("metres"));
  const Target counted =
      locator.locate(locator.with_depth(left, cv::Mat1w(240, 480, 2560), 0.25), {test::disc_box({99, 99}, 9)})[0];
  CHECK(std::abs(counted.camera_mm[2] - 640) < 0.01);
  CHECK_THROWS_WITH(Locator{Rig::load("demo")}.with_depth(left, depth_m), ContainsSubstring("rectified"));
}

TEST_CASE("the Middlebury motorcycle is located to its measured depth") {
  const fs::path folder = test::shared_file("data/stereo/motorcycle");
  const Locator locator{
      {StereoCalibration::load({folder / "left.yaml", folder / "right.yaml"}), {.near_mm = 1500, .far_mm = 6000}}};
  cv::Mat right = image::read_image(folder / "right.png");
  const int drift_px = GENERATE(0, 1);
  cv::copyMakeBorder(right.rowRange(0, right.rows - drift_px).clone(), right, drift_px, 0, 0, 0, cv::BORDER_REPLICATE);
  const auto targets = locator.locate(locator.rectify(image::read_image(folder / "left.png"), right),
                                      parse_boxes(read_text(folder / "boxes.json"), "boxes")[0]);
  const Json truth = read_json(folder / "truth.json");
  std::vector<double> errors_px;
  std::vector<double> errors_mm;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i].ok()) continue;
    const std::vector<double> true_mm = truth[i]["camera_mm"];
    errors_px.push_back(std::abs(targets[i].disparity_px - truth[i]["disparity_px"].get<double>()));
    errors_mm.push_back(cv::norm(targets[i].camera_mm - cv::Vec3d(true_mm.data())));
  }
  std::ranges::sort(errors_px);
  std::ranges::sort(errors_mm);
  REQUIRE(errors_px.size() >= 190);
  CHECK(errors_px[errors_px.size() / 2] <= 0.075);
  CHECK(errors_px[errors_px.size() - 3] <= 1);
  CHECK(errors_mm[errors_mm.size() / 2] < 5);
}

TEST_CASE("boxes are read as lists, objects and lines") {
  const std::vector<Detection> one{{{1, 2, 30, 40}, 0.5, 2}};
  const std::string entry = R"({"box": [1, 2, 30, 40], "score": 0.5, "class": 2.0, "name": "x"})";
  const std::string frame = R"({"detections": [)" + entry + "]}";
  CHECK(parse_boxes("[" + entry + "]", "b") == std::vector<std::vector<Detection>>{one});
  CHECK(parse_boxes(frame + "\r\n\r\n" + frame + "\r\n", "b") == std::vector{one, one});
  CHECK(parse_boxes("[" + frame + ",\n" + frame + "]", "b") == std::vector{one, one});
  CHECK(parse_boxes("[[1, 2, 30, 40]]", "b")[0][0].class_id == -1);
  CHECK_THROWS_WITH(parse_boxes("[[100, 100, 20, 20]]", "b"), ContainsSubstring("b: box 1: x2 and y2 must exceed"));
  CHECK_THROWS_WITH(parse_boxes("[[0.1, 0.1, 0.2, 0.2]]", "b"), ContainsSubstring("fractions"));
}

}  // namespace floret::stereo
