#include "augment/augment.hpp"

#include <catch2/catch_test_macros.hpp>
#include <opencv2/imgproc.hpp>

#include "augment/render.hpp"

namespace floret::augment {
namespace {

AugmentOptions no_augmentation() {
  return {.mosaic = 0, .scale = 0, .translate = 0, .flip_lr = 0, .hue = 0, .saturation = 0, .value = 0};
}

AugmentOptions all_geometry() {
  AugmentOptions options{.mosaic = 0.5, .degrees = 20, .shear = 5, .crop = 0.5, .flip_ud = 0.5, .quarter_turn = 0.5};
  options.hue = 0;
  options.saturation = 0;
  options.value = 0;
  return options;
}

cv::Mat noise_image(cv::Size size, int seed) {
  cv::Mat image(size, CV_8UC3);
  cv::RNG(seed + 1).fill(image, cv::RNG::UNIFORM, 0, 256);
  return image;
}

/// As BGR, like the sources.
cv::Mat rendered(AugmentedSample& sample, const std::vector<cv::Mat>& images) {
  for (std::size_t i = 0; i < sample.sources.size(); ++i) sample.plan.tiles[i].pixels = images[sample.sources[i]].data;
  cv::Mat result(sample.plan.height, sample.plan.width, CV_8UC3);
  render_image(sample.plan, result.data);
  cv::cvtColor(result, result, cv::COLOR_RGB2BGR);
  return result;
}

AugmentedSample drawn(const AugmentOptions& options, const cv::Mat& image, std::uint64_t seed,
                      const std::vector<Label>& labels = {}) {
  Random random{seed};
  return draw_sample(options, std::vector<AugmentSource>{{image.size(), labels}}, 0, image.size(), random);
}

}  // namespace

TEST_CASE("mirrors and quarter turns move pixels as OpenCV does") {
  const cv::Mat image = noise_image({64, 64}, 0);
  AugmentOptions options = no_augmentation();
  auto sample = drawn(options, image, 0);
  CHECK(cv::norm(rendered(sample, {image}), image) == 0);

  cv::Mat expected;
  options.flip_lr = 1;
  options.flip_ud = 1;
  cv::flip(image, expected, -1);
  sample = drawn(options, image, 0);
  CHECK(cv::norm(rendered(sample, {image}), expected) == 0);

  options = no_augmentation();
  options.quarter_turn = 1;
  std::array<int, 3> seen{};
  for (int seed = 0; seed < 30; ++seed) {
    sample = drawn(options, image, seed);
    const cv::Mat result = rendered(sample, {image});
    for (int turn = 0; turn < 3; ++turn) {
      cv::rotate(image, expected, turn);
      seen[turn] += cv::norm(result, expected) == 0;
    }
  }
  CHECK(seen[0] + seen[1] + seen[2] == 30);
  CHECK(std::ranges::min(seen) > 0);
}

TEST_CASE("a mosaic equals pasting the images and warping the canvas") {
  std::vector<cv::Mat> images;
  std::vector<AugmentSource> sources;
  for (const cv::Size size : {cv::Size{160, 96}, {70, 96}, {160, 50}}) {
    cv::GaussianBlur(noise_image(size, size.area()), images.emplace_back(), {}, 1);
    sources.push_back({size, {}});
  }
  AugmentOptions options = all_geometry();
  options.mosaic = 1;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random{seed};
    auto sample = draw_sample(options, sources, 1, {160, 96}, random);
    CHECK(std::ranges::count(sample.sources, 1) > 0);
    const cv::Point margin{160, 96};
    const cv::Point split = margin + cv::Point{sample.plan.split_x, sample.plan.split_y};
    cv::Mat sheet(4 * 96, 4 * 160, CV_8UC3, cv::Scalar::all(114));
    cv::Mat expected;
    for (int i = 0; i < 4; ++i) {
      const cv::Mat& image = images[sample.sources[i]];
      image.copyTo(sheet({split - cv::Point{i % 2 ? 0 : image.cols, i / 2 ? 0 : image.rows}, image.size()}));
    }
    cv::warpAffine(sheet({margin, cv::Size{320, 192}}).clone(), expected, cv::Matx23f(sample.plan.canvas_from_result),
                   {160, 96}, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_CONSTANT, cv::Scalar::all(114));
    CHECK(cv::norm(rendered(sample, images), expected, cv::NORM_INF) <= 3);  // OpenCV rounds positions to 1/32 px
  }
}

TEST_CASE("a focused mosaic shows more labels, each on its pixels") {
  cv::Mat image(96, 160, CV_8UC3, cv::Scalar::all(0));
  image({72, 40, 12, 12}) = cv::Scalar::all(255);
  const std::vector<Label> labels{{scaled({72, 40, 84, 52}, 1 / 160.F, 1 / 96.F), 0}};
  AugmentOptions options = no_augmentation();
  options.mosaic = 1;
  std::array<std::size_t, 2> counts{};
  for (const int focus : {0, 1}) {
    options.focus = focus;
    for (int seed = 0; seed < 100; ++seed) {
      auto sample = drawn(options, image, seed, labels);
      const cv::Mat result = rendered(sample, {image});
      counts[focus] += sample.labels.size();
      for (const auto& [box, class_id] : sample.labels)
        CHECK(cv::checkRange(result({cv::Point2f{box.x1, box.y1}, cv::Point2f{box.x2, box.y2}}), true, nullptr, 255,
                             256));
    }
  }
  CHECK(counts[1] > 2 * counts[0]);
  CHECK(counts[1] > 330);  // of 400; a sliver of a quadrant cannot hold one
}

TEST_CASE("colour jitter agrees with OpenCV's 8-bit HSV") {
  const cv::Mat image = noise_image({128, 64}, 1);
  AugmentOptions options = no_augmentation();
  options.hue = 0.1;
  options.saturation = 0.7;
  options.value = 0.4;
  for (int seed = 0; seed < 10; ++seed) {
    options.hue_multiplies = seed % 2 == 0;
    auto sample = drawn(options, image, seed);
    const RenderPlan& plan = sample.plan;
    cv::Mat3b expected;
    cv::cvtColor(image, expected, cv::COLOR_BGR2HSV);
    for (cv::Vec3b& hsv : expected) {
      hsv = cv::Vec3i(int(std::fmod(hsv[0] * plan.hue_gain + plan.hue_shift + 180, 180)),
                      int(std::min(hsv[1] * plan.saturation_gain, 255.F)),
                      int(std::min(hsv[2] * plan.value_gain, 255.F)));
    }
    cv::cvtColor(expected, expected, cv::COLOR_HSV2BGR);
    // OpenCV's vector code truncates where floret rounds, which is half a level on average.
    CHECK(cv::norm(rendered(sample, {image}), expected, cv::NORM_L1) / image.total() / 3 < 0.6);
  }
}

TEST_CASE("noise and brightness have the drawn strength") {
  const cv::Mat grey(128, 128, CV_8UC3, cv::Scalar::all(128));
  AugmentOptions options = no_augmentation();
  options.noise = 1;
  options.brightness = 1;
  for (int seed = 0; seed < 5; ++seed) {
    auto sample = drawn(options, grey, seed);
    cv::Scalar mean;
    cv::Scalar deviation;
    cv::meanStdDev(rendered(sample, {grey}).reshape(1), mean, deviation);
    CHECK(std::abs(mean[0] - 128 - sample.plan.brightness_shift) < 0.3);
    CHECK(std::abs(deviation[0] - sample.plan.noise_sigma) < 0.3);
  }
}

TEST_CASE("boxes follow their pixels through every geometric augmentation") {
  const cv::Rect target{70, 30, 30, 20};
  cv::Mat image(96, 160, CV_8UC3, cv::Scalar::all(114));
  image(target) = cv::Scalar::all(254);
  const std::vector<Label> labels{{scaled({70, 30, 100, 50}, 1 / 160.F, 1 / 96.F), 3}};
  int whole_boxes = 0;
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    auto sample = drawn(all_geometry(), image, seed, labels);
    cv::Mat bright;
    cv::extractChannel(rendered(sample, {image}) > 184, bright, 0);
    for (const Label& label : sample.labels) {
      const Box& box = label.box;
      CHECK(label.class_id == 3);
      const cv::Rect around = cv::Rect(cv::Point(box.x1 - 3, box.y1 - 3), cv::Point(box.x2 + 4, box.y2 + 4));
      if ((around & cv::Rect(0, 0, 160, 96)) != around) continue;
      const cv::Rect found = cv::boundingRect(bright(around)) + around.tl();
      const float error = std::max({std::abs(found.x - box.x1), std::abs(found.y - box.y1),
                                    std::abs(found.br().x - box.x2), std::abs(found.br().y - box.y2)});
      CHECK(error < 1.5);  // interpolation blunts the corners of a turned box
      ++whole_boxes;
    }
  }
  CHECK(whole_boxes > 100);
}

TEST_CASE("a box is dropped exactly when over 90% of it is hidden or cropped") {
  cv::Mat image(128, 128, CV_8UC3, cv::Scalar::all(114));
  image({4, 40, 40, 40}) = cv::Scalar::all(255);
  const std::vector<Label> labels{{scaled({4, 40, 44, 80}, 1 / 128.F, 1 / 128.F), 0}};
  AugmentOptions options = no_augmentation();
  options.translate = 0.35;
  options.occlusion = 0.7;
  options.occlusion_side = 0.9;
  int dropped = 0;
  for (int seed = 0; seed < 300; ++seed) {
    auto sample = drawn(options, image, seed, labels);
    cv::Mat white;
    cv::inRange(rendered(sample, {image}), cv::Scalar::all(255), cv::Scalar::all(255), white);
    const double visible = cv::countNonZero(white) / 1600.0;  // blended edge pixels are not counted
    CAPTURE(seed, visible);
    if (visible > 0.105) CHECK(sample.labels.size() == 1);
    if (visible < 0.05) CHECK(sample.labels.empty());
    dropped += sample.labels.empty();
  }
  CHECK(dropped > 20);
}

TEST_CASE("the GPU's per-pixel form gives the bytes of the CPU's") {
  const cv::Mat image = noise_image({160, 64}, 2);
  AugmentOptions options = all_geometry();
  options.hue = 0.1;
  for (double* strength :
       {&options.saturation, &options.value, &options.noise, &options.brightness, &options.occlusion})
    *strength = 0.6;
  for (int seed = 0; seed < 12; ++seed) {
    auto sample = drawn(options, image, seed);
    cv::Mat expected = rendered(sample, {image});
    cv::Mat result(image.size(), CV_8UC3);
    const RenderPixels kernel{&sample.plan, result.data};
    for (std::size_t pixel = 0; pixel < result.total(); ++pixel) kernel(pixel);
    cv::cvtColor(result, result, cv::COLOR_RGB2BGR);
    CHECK(cv::norm(result, expected) == 0);
  }
}

}  // namespace floret::augment
