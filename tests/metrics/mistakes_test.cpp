#include "metrics/mistakes.hpp"

#include <catch2/catch_test_macros.hpp>

#include "metrics/scores.hpp"

namespace floret::metrics {

TEST_CASE("mistakes are sorted into confusions, misses and false alarms") {
  const auto square = [](float x) { return Box{x, 0, x + 10, 10}; };
  const std::vector<ImageResult> images{
      {{{square(0), 0}, {square(20), 0}, {square(40), 1}, {square(60), 1}},
       // A wrong class that is surer than the right one, a second box, a confusion, a faint hit, and a box on nothing.
       {{square(0), 0.95F, 1},
        {square(1), 0.9F, 0},
        {square(0), 0.6F, 0},
        {square(20), 0.8F, 1},
        {square(40), 0.2F, 1},
        {square(90), 0.7F, 0}}}};
  const Mistakes mistakes = find_mistakes(images, 2, 0.5);
  CHECK(mistakes.confusion == std::vector<std::vector<int>>{{1, 1, 0}, {0, 0, 2}, {2, 1, 0}});
  REQUIRE(mistakes.misses.size() == 3);
  CHECK(mistakes.misses[0].score == 0);
  CHECK(mistakes.misses[2].box == square(40));
  CHECK(mistakes.misses[2].score == 0.2F);
  REQUIRE(mistakes.false_alarms.size() == 4);
  CHECK(mistakes.false_alarms[0].score == 0.95F);

  // Class 0 has one hit in two labels, ranked first; class 1 has one, ranked third.
  const std::vector<Curves> curves = score_detections(images, 2, ApMethod::coco).curves;
  CHECK(curves[0].precision_at_recall[50] == 1);
  CHECK(curves[0].precision_at_recall[51] == 0);
  CHECK(curves[1].precision_at_recall[10] == 1 / 3.F);
  CHECK(curves[0].precision[10] == 1 / 3.F);
  CHECK(curves[0].recall[10] == 0.5F);
  CHECK(curves[0].f1[10] == 0.4F);
}

}  // namespace floret::metrics
