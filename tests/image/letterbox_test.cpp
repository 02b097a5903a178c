#include "image/letterbox.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include "core/json.hpp"
#include "support/files.hpp"

namespace floret::image {
namespace {

cv::Size from_hw(const Json& hw) { return {hw[1], hw[0]}; }

}  // namespace

TEST_CASE("letterboxes and rectangular batches match the golden ones") {
  const Json golden = read_json(test::source_file("tests/golden/letterbox.json"));
  for (const Json& row : golden["cases"]) {
    INFO(row);
    const Letterbox fit = fit_letterbox(from_hw(row["source_hw"]), {640, 640}, row["minimal"], row["enlarge"]);
    CHECK(fit.input == from_hw(row["output_hw"]));
    CHECK(fit.content == cv::Rect({row["left"], row["top"]}, from_hw(row["resized_hw"])));
    if (!row.contains("box")) continue;
    const Json& in = row["box"];
    const Box box =
        clipped(fit.to_source({in[0], in[1], in[2], in[3]}), {0, 0, row["source_hw"][1], row["source_hw"][0]});
    const std::array sides{box.x1, box.y1, box.x2, box.y2};
    for (int i = 0; i < 4; ++i) CHECK_THAT(sides[i], Catch::Matchers::WithinAbs(row["box_in_source"][i], 0.01));
  }

  const Json& rect = golden["rect"];
  std::vector<cv::Size> sources;
  for (const Json& hw : rect["source_hw"]) sources.push_back(from_hw(hw));
  for (std::size_t i = 0; i < sources.size(); ++i)
    CHECK(stored_size(sources[i], {640, 640}) == from_hw(rect["loaded_hw"][i]));
  const auto batches = rect_batches(sources, 640, rect["batch"]);
  REQUIRE(batches.size() == rect["batch_hw"].size());
  for (std::size_t i = 0; i < batches.size(); ++i) {
    CHECK(batches[i].input == from_hw(rect["batch_hw"][i]));
    // Images of equal shape may come in either order.
    for (std::size_t j = 0; j < batches[i].images.size(); ++j)
      CHECK(sources[batches[i].images[j]].aspectRatio() == sources[rect["order"][2 * i + j]].aspectRatio());
  }
}

TEST_CASE("a letterbox pads in grey, swaps to RGB and leaves its source alone") {
  const cv::Mat image(20, 128, CV_8UC3, cv::Scalar(1, 2, 3));
  const Letterbox fit = fit_letterbox(image.size(), {64, 64}, true);
  const cv::Mat3b input(fit.input);
  fit.apply(image, input);
  CHECK(input.size() == cv::Size(64, 32));
  CHECK(input(10, 5) == cv::Vec3b(114, 114, 114));
  CHECK(input(11, 5) == cv::Vec3b(3, 2, 1));
  CHECK(input(21, 5) == cv::Vec3b(114, 114, 114));
  CHECK(image.at<cv::Vec3b>(0, 0) == cv::Vec3b(1, 2, 3));
}

}  // namespace floret::image
