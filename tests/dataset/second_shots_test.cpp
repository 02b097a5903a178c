#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "dataset/check/check.hpp"
#include "dataset/leaks/same_scene.hpp"
#include "dataset/shots.hpp"
#include "dataset/split/split.hpp"
#include "image/image.hpp"

namespace floret::dataset {
namespace {
using Catch::Matchers::ContainsSubstring;

/// Scene N is shot as train/Na and val/Nb.
struct ShotPairs : TemporaryFolder {
  fs::path data = path() / "set";
  int scenes = 0;

  void add(const std::array<cv::Mat, 2>& shots) {
    test::write_labelled(*this, fmt::format("set/train/{}a", scenes), shots[0]);
    test::write_labelled(*this, fmt::format("set/val/{}b", scenes), shots[1]);
    ++scenes;
  }

  /// Fails for a leak between different scenes.
  int pairs_reported() const {
    const std::vector<Leak> leaks = check_dataset(data).leaks;
    for (const Leak& leak : leaks) CHECK(std::stoi(leak.image.stem()) == std::stoi(leak.original.stem()));
    return static_cast<int>(leaks.size());
  }

  int pairs_kept_together() const {
    const auto split_of = test::splits_by_stem(split_dataset({data}, path() / "out", {.ratio = {1, 1, 1}}).descriptor);
    int together = 0;
    for (int i = 0; i < scenes; ++i)
      together += split_of.at(fmt::format("{}a", i)) == split_of.at(fmt::format("{}b", i));
    return together;
  }
};

/// A camera on a rail, whose view moves by `step` of its 160 pixels from frame to frame.
struct RailVideo : TemporaryFolder {
  static constexpr int side = 160;
  static constexpr int step = 60;
  static constexpr int frames = 60;
  cv::Mat row = test::thicket(3, {side + step * frames, side});

  cv::Mat frame(int number) const { return row(cv::Rect{number * step, 0, side, side}); }
};

}  // namespace

TEST_CASE_METHOD(ShotPairs, "second shots that share half their view are reported and kept together") {
  const std::uint64_t seed = GENERATE(1, 2);
  Random random{seed};
  for (int i = 0; i < 40; ++i) add(test::two_shots_of(test::thicket(100 * seed + i, {400, 400}), random));
  CHECK(pairs_reported() >= 0.95 * scenes);
  CHECK(pairs_kept_together() >= 0.95 * scenes);
}

TEST_CASE_METHOD(ShotPairs, "second shots of real foliage are reported and kept together") {
  Random random{3};
  for (const fs::path& tile : image::list_images(test::shared_file("data/cherry") / "images/val"))
    add(test::two_shots_of(image::read_image(tile), random));
  CHECK(pairs_reported() >= 0.95 * scenes);
  CHECK(pairs_kept_together() >= 0.95 * scenes);
}

TEST_CASE_METHOD(ShotPairs, "a second shot is found when it is also mirrored or turned on its side") {
  Random random{4};
  for (int i = 0; i < 12; ++i) {
    std::array<cv::Mat, 2> shots = test::two_shots_of(test::thicket(i, {400, 400}), random);
    if (i % 2 == 0) cv::flip(shots[1], shots[1], 1);
    if (i % 4 < 3) cv::rotate(shots[1].clone(), shots[1], i % 4);
    add(shots);
  }
  CHECK(pairs_reported() == scenes);
}

TEST_CASE_METHOD(ShotPairs, "a second shot is found though both shots have closer copies") {
  Random random{5};
  for (int i = 0; i < 10; ++i) {
    const std::array<cv::Mat, 2> shots = test::two_shots_of(test::thicket(i, {400, 400}), random);
    add(shots);
    for (int copy = 1; copy <= 3; ++copy) {
      const cv::Rect crop{12 * copy, 0, 220, 220};
      test::write_labelled(*this, fmt::format("set/train/{}a{}", i, copy), shots[0](crop));
      test::write_labelled(*this, fmt::format("set/val/{}b{}", i, copy), shots[1](crop));
    }
  }
  CHECK(pairs_kept_together() == scenes);
}

TEST_CASE_METHOD(ShotPairs, "a stamp and a gripper in every image do not make scenes the same") {
  const cv::Mat gripper = test::thicket(999, {110, 90});
  for (int i = 0; i < 30; ++i) {
    std::array<cv::Mat, 2> images{test::thicket(2 * i, {256, 256}), test::thicket(2 * i + 1, {256, 256})};
    for (cv::Mat& image : images) {
      gripper.copyTo(image(cv::Rect{{73, 166}, gripper.size()}));
      cv::putText(image, "2024-05-17", {8, 26}, cv::FONT_HERSHEY_SIMPLEX, 0.7, cv::Scalar::all(255), 2);
    }
    add(images);
  }
  CHECK(check_dataset(data).leaks.empty());
}

TEST_CASE("tiles that overlap at a margin are not one scene, and odd images match nothing") {
  const cv::Mat scene = test::thicket(1, {512, 256});
  const auto tile_at = [&](int x) { return local_features_of(scene(cv::Rect{x, 0, 256, 256})); };
  CHECK(show_same_scene(tile_at(0), tile_at(128)));
  CHECK_FALSE(show_same_scene(tile_at(0), tile_at(205)));
  for (const cv::Size size : {cv::Size{1, 1}, cv::Size{3000, 1}, cv::Size{40, 3000}, cv::Size{200, 200}}) {
    const LocalFeatures blank = local_features_of(cv::Mat(size, CV_8UC3, cv::Scalar::all(200)));
    CHECK(blank.points.empty());
    CHECK_FALSE(show_same_scene(blank, tile_at(0)));
  }
}

TEST_CASE_METHOD(RailVideo, "of a video that is cut in two, only the frames at the cut leak") {
  for (int i = 0; i < 20; ++i) test::write_labelled(*this, fmt::format("{}/{}", i < 10 ? "train" : "val", i), frame(i));
  const std::vector<Leak> leaks = check_dataset(path()).leaks;
  REQUIRE(leaks.size() == 1);
  CHECK(leaks[0].image.stem() == "10");
  CHECK(leaks[0].original.stem() == "9");
}

TEST_CASE_METHOD(RailVideo, "a video whose frames all overlap is cut, and the frames at the cuts are named") {
  for (int i = 0; i < frames; ++i) test::write_labelled(*this, fmt::format("set/frame{}", i), frame(i));
  const std::string log =
      test::logged_by([&] { split_dataset({path() / "set"}, path() / "out", {.ratio = {4, 1, 1}}); });
  const auto split_of = test::splits_by_stem(path() / "out");
  std::map<std::string, int> counts;
  for (int i = 0; i < frames; ++i) {
    const auto here = split_of.find(fmt::format("frame{}", i));
    if (here == split_of.end()) {
      CHECK_THAT(log, ContainsSubstring(fmt::format("frame{}.jpg: left out", i)));
      continue;
    }
    ++counts[here->second];
    const auto next = split_of.find(fmt::format("frame{}", i + 1));
    if (next != split_of.end()) CHECK(next->second == here->second);
  }
  CHECK(counts["train"] == 40);
  // Each is a run of ten frames, less one at either end.
  CHECK(counts["val"] >= 8);
  CHECK(counts["test"] >= 8);
}

TEST_CASE_METHOD(RailVideo, "images of one scene are split only when that is allowed") {
  for (int i = 0; i < 6; ++i)
    test::write_labelled(*this, fmt::format("set/{}", i), row(cv::Rect{16 * i, 0, side, side}));
  const fs::path data = path() / "set";
  CHECK_THROWS_WITH(split_dataset({data}, path() / "out", {.ratio = {1, 1, 0}}),
                    ContainsSubstring("--allow-same-scene"));
  const WrittenDataset written = split_dataset({data}, path() / "out", {.ratio = {1, 1, 0}, .allow_same_scene = true});
  CHECK(written.splits.at(0).images == 3);
  CHECK(written.splits.at(1).images == 3);
}

}  // namespace floret::dataset
