#include "runtime/tiles.hpp"

#include <catch2/catch_test_macros.hpp>
#include <opencv2/core.hpp>

#include "core/random.hpp"

namespace floret::test {

TEST_CASE("a perfect detector's tiles merge into each target once, whatever its size") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    const cv::Size size{200 + random.below(2500), 200 + random.below(2500)};
    const std::vector<cv::Rect> tiles = runtime::cut_tiles(size, 640, 0.2);
    cv::Mat1b covered(size, 0);
    for (const cv::Rect& tile : tiles) covered(tile) = 1;
    REQUIRE(cv::countNonZero(covered) == size.area());

    std::vector<Box> targets;
    for (int attempt = 0; attempt < 60; ++attempt) {
      const float side = std::exp(random.uniform(2, 6.7));
      const float x = random.uniform(0, size.width - 8);
      const float y = random.uniform(0, size.height - 8);
      const Box box = clipped({x, y, x + side, y + side}, {0, 0, float(size.width), float(size.height)});
      if (std::ranges::none_of(targets, [&](const Box& other) { return iou(box, other) > 0; })) targets.push_back(box);
    }
    std::vector<std::vector<Detection>> found;
    for (const cv::Rect& tile : tiles) {
      auto& seen = found.emplace_back();
      for (const Box& target : targets) {
        const Box part = clipped(shifted(target, -tile.x, -tile.y), {0, 0, float(tile.width), float(tile.height)});
        if (part.area() > 0) seen.push_back({part, float(random.uniform(0.3, 1)), 0});
      }
    }
    const std::vector<Detection> merged = runtime::merge_tiles(tiles, found, false);
    CHECK(merged.size() == targets.size());
    const auto is_found = [&](const Box& target) {
      return std::ranges::any_of(merged, [&](const Detection& d) { return iou(d.box, target) > 0.999; });
    };
    CHECK(std::ranges::all_of(targets, is_found));
  }
}

}  // namespace floret::test
