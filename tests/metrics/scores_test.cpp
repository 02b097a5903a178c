#include "metrics/scores.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "metrics/matching.hpp"
#include "metrics/mistakes.hpp"
#include "metrics/summary.hpp"
#include "support/files.hpp"

namespace floret::metrics {
namespace {
using Catch::Matchers::ContainsSubstring;

auto near(double value) { return Catch::Matchers::WithinAbs(value, 1e-6); }

double mean(const std::vector<double>& values) { return std::reduce(values.begin(), values.end()) / values.size(); }

struct Golden {
  Json json;
  std::vector<ImageResult> images;

  explicit Golden(const std::string& name = "metrics.json")
      : json(read_json(test::source_file("tests/golden/" + name))) {
    for (const Json& image : json["images"]) {
      ImageResult& result = images.emplace_back();
      for (const Json& row : image["truth"]) result.truth.push_back({{row[0], row[1], row[2], row[3]}, row[4]});
      for (const Json& row : image.value("crowds", Json::array()))
        result.crowds.push_back({{row[0], row[1], row[2], row[3]}, row[4]});
      for (const Json& row : image["detections"])
        result.detections.push_back({{row[0], row[1], row[2], row[3]}, row[4], row[5]});
    }
  }
};

}  // namespace

TEST_CASE_METHOD(Golden, "detections match as in Ultralytics") {
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::map<float, std::string> digits;
    std::map<float, std::string> expected;
    for (const Verdict& verdict : match_detections(images[i], ApMethod::ultralytics))
      for (int t = 0; t < iou_thresholds; ++t) digits[verdict.score] += verdict.correct[0] >> t & 1U ? '1' : '0';
    for (std::size_t d = 0; d < images[i].detections.size(); ++d)
      expected[images[i].detections[d].score] = json["images"][i]["ultralytics_matches"][d];
    CHECK(digits == expected);
  }
}

TEST_CASE_METHOD(Golden, "scores equal Ultralytics'") {
  const Json& expected = json["ultralytics"];
  const Scores scores = score_detections(images, 5, ApMethod::ultralytics);
  CHECK_THAT(scores.confidence, near(expected["best_confidence"]));
  CHECK_THAT(scores.all.precision, near(expected["mean_precision"]));
  CHECK_THAT(scores.all.recall, near(expected["mean_recall"]));
  CHECK_THAT(scores.all.f1, near(expected["mean_f1"]));
  CHECK_THAT(scores.all.ap50, near(expected["map50"]));
  CHECK_THAT(scores.all.ap50_95, near(expected["map50_95"]));
  for (std::size_t i = 0; i < expected["classes"].size(); ++i) {
    const Score& score = scores.classes.at(expected["classes"][i]);
    CHECK_THAT(score.precision, near(expected["precision"][i]));
    CHECK_THAT(score.recall, near(expected["recall"][i]));
    CHECK_THAT(score.f1, near(expected["f1"][i]));
    CHECK_THAT(score.ap50, near(expected["ap"][i][0]));
    CHECK_THAT(score.ap50_95, near(mean(expected["ap"][i])));
  }
}

TEST_CASE_METHOD(Golden, "scores equal pycocotools'") {
  const Json& expected = json["pycocotools"];
  const Scores scores = score_detections(images, 5, ApMethod::coco);
  CHECK_THAT(scores.all.ap50, near(expected["stats"]["AP50"]));
  CHECK_THAT(scores.all.ap50_95, near(expected["stats"]["AP"]));
  CHECK_THAT(scores.sizes[0].ap50_95, near(expected["stats"]["APs"]));
  CHECK_THAT(scores.sizes[1].ap50_95, near(expected["stats"]["APm"]));
  CHECK_THAT(scores.sizes[2].ap50_95, near(expected["stats"]["APl"]));
  CHECK(scores.classes[3].labels == 0);
  for (const int i : {0, 1, 2, 4}) {
    CHECK_THAT(scores.classes[i].ap50, near(expected["ap"][i][0]));
    CHECK_THAT(scores.classes[i].ap50_95, near(mean(expected["ap"][i])));
  }
}

TEST_CASE_METHOD(Golden, "scores do not depend on the order of images or boxes") {
  const ApMethod method = GENERATE(ApMethod::coco, ApMethod::ultralytics);
  const std::vector<std::string> names{"a", "b", "c", "d", "e"};
  const Json before = to_json(score_detections(images, 5, method), names);
  Random random{1};
  const auto shuffle = [&](auto& items) {
    const auto original = items;
    std::ranges::transform(random.permutation(items.size()), items.begin(), [&](int i) { return original[i]; });
  };
  shuffle(images);
  for (ImageResult& image : images) {
    shuffle(image.truth);
    shuffle(image.detections);
  }
  CHECK(to_json(score_detections(images, 5, method), names) == before);
}

TEST_CASE("all 500 boxes of a crowded image count") {
  ImageResult image;
  for (int i = 0; i < 500; ++i) {
    image.truth.push_back({shifted({0, 0, 10, 10}, 20.F * i, 0), 0});
    image.detections.push_back({image.truth.back().box, 0.5F + i * 1e-4F, 0});
  }
  CHECK_THAT(score_detections({image}, 1, ApMethod::coco).all.ap50_95, near(1));
  CHECK_THAT(score_detections({image}, 1, ApMethod::coco).all.recall, near(1));
  CHECK_THAT(score_detections({image}, 1, ApMethod::ultralytics).all.ap50_95, near(0.995));
}

TEST_CASE("precision and recall at a given confidence are counted down to it") {
  const Box a{0, 0, 10, 10};
  const Box b{20, 0, 30, 10};
  const Box c{40, 0, 50, 10};
  const Box stray{0, 50, 10, 60};
  const ImageResult image{{{a, 0}, {b, 0}, {c, 0}}, {{a, 0.75F, 0}, {stray, 0.5F, 0}, {b, 0.25F, 0}}};
  const Scores scores = score_detections({image}, 1, ApMethod::coco, 0.5);
  CHECK(scores.confidence == 0.5);
  CHECK_THAT(scores.all.precision, near(1.0 / 2));
  CHECK_THAT(scores.all.recall, near(1.0 / 3));
  CHECK_THAT(scores.all.f1, near(0.4));
}

TEST_CASE("detecting nothing earns no precision") {
  const ApMethod method = GENERATE(ApMethod::coco, ApMethod::ultralytics);
  const Box a{0, 0, 10, 10};
  const Box b{20, 0, 30, 10};
  const ImageResult image{{{a, 0}, {b, 1}}, {{a, 0.75F, 0}, {b, 0.25F, 1}}};
  CHECK(score_detections({image}, 2, method, 0.9).all.precision == 0);
  const Scores scores = score_detections({image}, 2, method, 0.5);
  CHECK(scores.classes[0].precision == 1);
  CHECK(scores.classes[1].precision == 0);
  CHECK(scores.all.precision == 0.5);
  CHECK(scores.curves[0].precision[90] == 0);
}

TEST_CASE("a class whose detections all score under the best confidence has a precision of 1 only in Ultralytics") {
  const Box a{0, 0, 10, 10};
  const Box stray{20, 0, 30, 10};
  const ImageResult image{{{a, 0}, {a, 1}}, {{a, 0.9F, 0}, {stray, 0.5F, 0}, {stray, 0.01F, 1}}};
  CHECK(score_detections({image}, 2, ApMethod::coco).classes[1].precision == 0);
  CHECK(score_detections({image}, 2, ApMethod::ultralytics).classes[1].precision == 1);
}

TEST_CASE("crowd regions are ignored as in pycocotools") {
  const Golden golden("crowds.json");
  const Json& expected = golden.json["pycocotools"];
  const Scores scores = score_detections(golden.images, 2, ApMethod::coco);
  CHECK_THAT(scores.all.ap50, near(expected["AP50"]));
  CHECK_THAT(scores.all.ap50_95, near(expected["AP"]));
  CHECK_THAT(scores.sizes[0].ap50_95, near(expected["APs"]));
  CHECK_THAT(scores.sizes[1].ap50_95, near(expected["APm"]));
  CHECK_THAT(scores.sizes[2].ap50_95, near(expected["APl"]));
}

TEST_CASE("a detection in a crowd of its own class is no false alarm") {
  const Box inside{10, 10, 20, 20};
  const std::vector<ImageResult> images{
      {.detections = {{inside, 0.9F, 0}, {inside, 0.8F, 1}}, .crowds = {{{0, 0, 100, 100}, 0}}}};
  const Mistakes mistakes = find_mistakes(images, 2, 0.5);
  REQUIRE(mistakes.false_alarms.size() == 1);
  CHECK(mistakes.false_alarms[0].class_id == 1);
  CHECK(mistakes.misses.empty());
}

TEST_CASE("a class out of range is refused, and no boxes at all score nothing") {
  CHECK_THROWS_WITH(score_detections({{{}, {{{}, 1, 2}}}}, 2, ApMethod::coco), ContainsSubstring("class 2"));
  CHECK_THROWS_WITH(score_detections({{{{{}, -1}}, {}}}, 2, ApMethod::coco), ContainsSubstring("class -1"));
  CHECK(to_json(score_detections({}, 1, ApMethod::coco), {"a"})["ap50"].is_null());
}

TEST_CASE_METHOD(Golden, "summaries name the method, the confidence and each class") {
  const std::vector<std::string> names{"<b>", "\"x\",", "花", "none", "esc\x1b"};
  const Scores scores = score_detections(images, 5, ApMethod::ultralytics);
  const Json summary = parse_json(to_text(to_json(scores, names)), "summary");
  CHECK(summary["method"] == "ultralytics");
  CHECK_THAT(summary["ap50"].get<double>(), near(json["ultralytics"]["map50"]));
  CHECK(summary["classes"][1]["name"] == names[1]);
  CHECK(summary["classes"][3]["ap50"].is_null());
  CHECK(summary["classes"][4]["ap50"] == 0);
  CHECK(summary["sizes"]["small"]["labels"] == scores.sizes[0].labels);
  CHECK_THAT(to_table(scores, names), ContainsSubstring("ultralytics method") &&
                                          ContainsSubstring("confidence 0.434") && ContainsSubstring("0.4996") &&
                                          ContainsSubstring("esc\\x1b"));
}

}  // namespace floret::metrics
