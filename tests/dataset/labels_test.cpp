#include "dataset/labels.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <locale>
#include <numbers>

#include "core/limits.hpp"
#include "core/random.hpp"

namespace floret::dataset {
using Catch::Matchers::ContainsSubstring;

TEST_CASE("label rows read alike however they are spelled") {
  const std::string text = GENERATE(
      "1 0.5 0.25 0.5 0.25\n0 0.125 0.5 0.25 1\n", "1 0.5 0.25 0.5 0.25\r\n0 0.125 0.5 0.25 1\r\n",
      "1 0.5 0.25 0.5 0.25\r0 0.125 0.5 0.25 1", "1\u00a00.5 0.25 0.5 0.25\n0 0.125 0.5 0.25 1\u00a0",
      "\n  \n1\t0.5\t0.25  0.5 0.25 \n\t\n 0 .125 +0.5 0.25 1.", "1.0 5e-1 2.5E-1 0.5 0.25\n0.0 0.125 0.5 0.25 1",
      "1,0.5,0.25,0.5,0.25\n0, 0.125, 0.5, 0.25, 1,", "1 0.5 0.25 0.5 0.25 0.9\n0,0.125,0.5,0.25,1,0.3",
      "1 0,5 0,25 0,5 0,25\n0;0,125;0,5;0,25;1", "1 0.25 0.125 0.75 0.2 0.5 0.375\n0 0.125 0.5 0.25 1",
      "# rows\n1 0.5 0.25 0.5 0.25\n0 0 0 0.25 0 0.25 1 0 1");
  INFO(text);
  const ImageLabels parsed = parse_labels(text, "a.txt", 2);
  CHECK(parsed.labels == std::vector<Label>{{{0.25, 0.125, 0.75, 0.375}, 1}, {{0, 0, 0.25, 1}, 0}});
  CHECK(parsed.problems.all().empty());
  CHECK(parsed.clipped == 0);
}

TEST_CASE("a bad row is an error with its line and cause") {
  const auto [row, cause] = GENERATE(table<std::string, std::string>({{"0 320 240 30 30", "pixels"},
                                                                      {"0 nan 0.5 0.1 0.1", "'nan' is not a finite"},
                                                                      {"0 0.5 inf 0.1 0.1", "'inf' is not a finite"},
                                                                      {"0.7 0.5 0.5 0.1 0.1", "whole number"},
                                                                      {"-1 0.5 0.5 0.1 0.1", "from 0 to 1"},
                                                                      {"2 0.5 0.5 0.1 0.1", "from 0 to 1"},
                                                                      {"bud 0.5 0.5 0.1 0.1", "'bud'"},
                                                                      {"0 0.5 0.5 0.1", "4 values"},
                                                                      {"0 0,1 0,1 0,1", "4 values"},
                                                                      {"0,0.5,,0.5,0.1,0.1", "'' is not a finite"},
                                                                      {"0 0.5 0.5 0.1 0.1 17", "not a score"},
                                                                      {"0 0.5 0.5 -0.1 0.1", "negative"},
                                                                      {"0 1.5 0.5 0.1 0.1", "outside"}}));
  const ImageLabels parsed = parse_labels("0 0.5 0.5 0.2 0.2\r\n\r\n" + row, "a.txt", 2);
  CHECK_THROWS_WITH(parsed.problems.enforce(), ContainsSubstring("a.txt:3: ") && ContainsSubstring(cause));
}

TEST_CASE("a box followed by its polygon is that box") {
  const ImageLabels parsed = parse_labels(
      "0 .75 .5 .125 .25 .6875 .5 .75 .375 .8125 .5 .75 .625\n"
      "0 .25 .75 .25 .125 .126 .69 .374 .69 .25 .81",
      "a.txt", 1);
  CHECK(parsed.labels == std::vector<Label>{{{0.6875, 0.375, 0.8125, 0.625}, 0}, {{0.125, 0.6875, 0.375, 0.8125}, 0}});
  CHECK(parsed.problems.all().empty());
}

TEST_CASE("boxes followed by keypoints are not taken for polygons") {
  const std::string text = GENERATE("0 .7 .6 .1 .1 .68 .61 2 0 0 0", "0 .7 .6 .1 .1 .68 .61 1 .72 .6 1",
                                    "0 .7 .6 .1 .1 .68 .61 .7 .6 .71 .59",
                                    "0 .7 .6 .1 .1 .7 .61\n0 .4 .8 .1 .1 .41 .8\n0 .8 .3 .1 .1 .8 .3");
  INFO(text);
  CHECK_THROWS_WITH(parse_labels("\n" + text, "a.txt", 1).problems.enforce(),
                    ContainsSubstring("a.txt:2: these rows look like boxes followed by keypoints"));
}

TEST_CASE("random polygons all become their bounds") {
  Random random{8};
  std::vector<std::string> misread;
  for (int i = 0; i < 20000; ++i) {
    const int corners = 3 + random.below(10);
    const double x = random.uniform(0, 1);
    const double y = random.uniform(0, 1);
    const double size = random.uniform(0.01, 0.5);
    const double start = random.uniform(0, 7);
    std::string row = "0";
    Box bounds{1, 1, 0, 0};
    for (int corner = 0; corner < corners; ++corner) {
      const double angle = start + 2 * std::numbers::pi * corner / corners;
      const double radius = size * random.uniform(0.4, 1);
      const auto px = static_cast<float>(std::clamp(x + radius * std::cos(angle), 0.0, 1.0));
      const auto py = static_cast<float>(std::clamp(y + radius * std::sin(angle), 0.0, 1.0));
      row += fmt::format(" {} {}", px, py);
      bounds = {std::min(bounds.x1, px), std::min(bounds.y1, py), std::max(bounds.x2, px), std::max(bounds.y2, py)};
    }
    if (parse_labels(row, "a.txt", 1).labels != std::vector<Label>{{bounds, 0}}) misread.push_back(row);
  }
  CHECK(misread == std::vector<std::string>{});
}

TEST_CASE("an overhanging box is clipped and counted, but not one that rounding moved") {
  const ImageLabels parsed = parse_labels("0 1 0.5 0.5 1.5\n0 0.166666 0.5 0.333333 0.5", "a.txt", 1);
  CHECK(parsed.labels.at(0).box == Box{0.75, 0, 1, 1});
  CHECK(parsed.labels.at(1).box.x1 == 0);
  CHECK(parsed.clipped == 1);
}

TEST_CASE("empty and repeated boxes are left out with a warning") {
  const ImageLabels parsed = parse_labels("0 .5 .5 .2 .2\n0 .5 .5 0 .2\n0 .5 .5 .2 .2\n1 .5 .5 .2 .2", "a.txt", 2);
  CHECK(parsed.labels.size() == 2);
  CHECK(parsed.problems.errors() == 0);
  REQUIRE(parsed.problems.all().size() == 2);
  CHECK_THAT(parsed.problems.all()[0].text(), ContainsSubstring("a.txt:2: left out a box of zero width"));
  CHECK_THAT(parsed.problems.all()[1].text(), ContainsSubstring("a.txt:3: left out a box that repeats"));
}

TEST_CASE("too many boxes in one image are refused") {
  const std::vector<Label> labels(limits::boxes_per_image + 1, {{0, 0, 1, 1}, 0});
  CHECK_THROWS_WITH(parse_labels(format_labels(labels), "a.txt", 1).problems.enforce(),
                    ContainsSubstring("more than 20000 boxes"));
}

TEST_CASE("500 random labels survive writing and reading under a decimal-comma locale") {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  Random random{3};
  std::vector<Label> labels;
  for (int i = 0; i < 500; ++i) {
    const auto draw = [&](double low, double high) { return static_cast<float>(random.uniform(low, high)); };
    const float x = draw(-0.005, 0.99);
    const float y = draw(-0.005, 0.99);
    labels.push_back({clipped({x, y, x + draw(0.01, 0.5), y + draw(0.01, 0.5)}, {0, 0, 1, 1}), random.below(80)});
  }
  const std::locale previous = std::locale::global({std::locale::classic(), new Comma});
  const std::string text = format_labels(labels);
  const ImageLabels parsed = parse_labels(text, "a.txt", 80);
  std::locale::global(previous);

  CHECK(text.find(',') == std::string::npos);
  CHECK(parsed.clipped == 0);
  REQUIRE(parsed.labels.size() == labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    CHECK(parsed.labels[i].class_id == labels[i].class_id);
    for (float Box::* side : {&Box::x1, &Box::y1, &Box::x2, &Box::y2})
      CHECK(std::abs(parsed.labels[i].box.*side - labels[i].box.*side) < 1e-7);
  }
}

}  // namespace floret::dataset
