#include "synth/photos.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/imgproc.hpp>

#include "image/image.hpp"
#include "support/files.hpp"
#include "synth/view.hpp"

namespace floret::synth {

TEST_CASE("a flower's box and visible share agree with its pixels") {
  const cv::Size size{200, 200};
  const cv::Matx33d matrix{1200, 0, 99.5, 0, 1200, 99.5, 0, 0, 1};
  const Lens lens{size, matrix};
  int partly_hidden = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Random random{seed};
    Field field = grow_field({-150, -150, 300, 300}, 350, 800, random);
    const int flower = random.below(field.flowers);
    // The pixels that change when the flower is taken away are the ones that show it.
    const cv::Vec3d centre_mm = cv::Vec3d(field.parts[flower].centre_mm) - cv::Vec3d{10, -10, 500};
    const auto pixels_of = [&](Field scene, int index) {
      const Sensor sharp{.blur_px = 0.01, .noise = 0};
      const cv::Mat with = View{scene, centre_mm}.render(lens, sharp, random);
      scene.parts.erase(scene.parts.begin() + index);
      cv::Mat changed;
      cv::cvtColor(View{scene, centre_mm}.render(lens, sharp, random) != with, changed, cv::COLOR_BGR2GRAY);
      return changed;
    };
    Field alone = field;
    alone.parts = {field.parts[flower]};
    const cv::Mat whole = pixels_of(alone, 0);
    const View view{field, centre_mm};
    const Box box = view.flower_box(flower, matrix);
    const cv::Rect drawn = cv::boundingRect(whole);
    CHECK(iou(box, {float(drawn.x), float(drawn.y), float(drawn.br().x), float(drawn.br().y)}) > 0.9);

    const auto samples_mm = view.flower_samples_mm(flower);
    const double share = double(view.visible(flower, samples_mm, matrix, size).size()) / samples_mm.size();
    CHECK(std::abs(share - double(cv::countNonZero(pixels_of(field, flower))) / cv::countNonZero(whole)) < 0.06);
    partly_hidden += share < 0.95;
  }
  CHECK(partly_hidden > 0);
}

TEST_CASE("the synthetic set depends on its seed alone and overwrites nothing") {
  const TemporaryFolder folder;
  const auto counts = write_synthetic_dataset(folder / "a", {.images = 10, .size = {96, 64}});
  write_synthetic_dataset(folder / "b", {.images = 10, .size = {96, 64}});
  write_synthetic_dataset(folder / "c", {.images = 10, .size = {96, 64}, .seed = 1});
  CHECK(counts.at("train").images == 8);
  CHECK(image::list_images(folder / "a/images/val").size() == 1);
  const fs::path image = "images/test/field000009.jpg";
  CHECK(image::read_image(folder / "a" / image).size() == cv::Size(96, 64));
  CHECK(read_file(folder / "a" / image) == read_file(folder / "b" / image));
  CHECK(read_file(folder / "a" / image) != read_file(folder / "c" / image));
  CHECK_THROWS_WITH(write_synthetic_dataset(folder / "a", {}), Catch::Matchers::ContainsSubstring("already holds"));
}

}  // namespace floret::synth
