// tests/formats/weights-2/expected.json holds what LibTorch's plain path finds in fp32, on x86-64.

#include <floret/detector.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/json.hpp"
#include "image/image.hpp"
#include "runtime/cpu/executor.hpp"
#include "runtime/planned_weights.hpp"
#include "support/files.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

fs::path version_2(const std::string& name) { return source_file("tests/formats/weights-2") / name; }

/// The largest distance from an expected detection to the nearest one found: in pixels, and as a share of the score.
std::pair<double, double> distance_from(const Json& expected, const std::vector<Detection>& found) {
  REQUIRE(!expected.empty());
  REQUIRE(!found.empty());
  std::pair<double, double> worst;
  for (const Json& truth : expected) {
    const auto shift = [&](const Detection& detection) {
      const auto corners = truth["box"].get<std::array<float, 4>>();
      const Box& box = detection.box;
      return std::max({std::abs(box.x1 - corners[0]), std::abs(box.y1 - corners[1]), std::abs(box.x2 - corners[2]),
                       std::abs(box.y2 - corners[3])});
    };
    const auto ratio = [&](const Detection& detection) {
      constexpr double printed_rounding = 5e-7;
      const double score = truth["score"];
      return std::max(std::abs(detection.score - score) - printed_rounding, 0.0) / score;
    };
    const Detection& nearest = *std::ranges::min_element(
        found, {}, [&](const Detection& detection) { return shift(detection) + ratio(detection); });
    worst = {std::max<double>(worst.first, shift(nearest)), std::max(worst.second, ratio(nearest))};
  }
  return worst;
}

}  // namespace

TEST_CASE("weights of format version 2 give LibTorch's boxes without it, at any size and on any number of threads") {
  const Json cases = read_json(version_2("expected.json"));
  REQUIRE(cases.size() == 6);
  for (const Json& one : cases) {
    CAPTURE(one["weights"], one["imgsz"]);
    const cv::Mat image = image::read_image(version_2(one["image"]));
    std::vector<std::vector<Detection>> results;
    for (const int threads : {1, 3}) {
      const Detector detector(version_2(one["weights"]), {.precision = "fp32",
                                                          .confidence = one["confidence"],
                                                          .iou = 1,
                                                          .input_size = {{one["imgsz"], one["imgsz"]}},
                                                          .threads = threads});
      results.push_back(detector.detect(image));
    }
    REQUIRE(results[0].size() == one["detections"].size());
    const auto [pixels, score] = distance_from(one["detections"], results[0]);
    CHECK(pixels < 0.01);
    CHECK(score < 1e-4);
    const auto is_same = [](const Detection& a, const Detection& b) {
      return a.score == b.score && a.box.x1 == b.box.x1 && a.box.y2 == b.box.y2;
    };
    CHECK(std::ranges::equal(results[0], results[1], is_same));
  }
}

TEST_CASE("every instruction set finds those boxes in its fastest type") {
  const InstructionSet set = GENERATE(from_range(supported_instruction_sets()));
  for (const Json& one : read_json(version_2("expected.json"))) {
    CAPTURE(name_of(set), one["weights"], one["imgsz"]);
    auto weights = runtime::PlannedWeights::parse(read_file(version_2(one["weights"])), "");
    const cv::Mat picture = image::read_image(version_2(one["image"]));
    const runtime::FittedImage image{picture, image::fit_letterbox(picture.size(), {one["imgsz"], one["imgsz"]}, true)};
    plan::infer_shapes(weights.model, image.fit.input.width, image.fit.input.height);
    const runtime::cpu::ExecutorOptions options{
        set, has_bf16(set) ? runtime::cpu::Storage::bf16 : runtime::cpu::Storage::fp32, 2,
        runtime::cpu::usable_int8_ranges(weights.int8_ranges, set)};
    runtime::cpu::WeightCache cache;
    auto found = make_executor(weights.model, options, cache)->detect({&image, 1}, {.confidence = 0, .iou = 1}).front();
    for (Detection& detection : found)
      detection.box = clipped(image.fit.to_source(detection.box), {0, 0, float(picture.cols), float(picture.rows)});
    const auto [pixels, score] = distance_from(one["detections"], found);
    const bool is_rounded = has_bf16(set) || !options.int8_ranges.empty();  // to 8 bits, at every layer
    CHECK(pixels < (is_rounded ? 1 : 0.01));
    CHECK(score < (is_rounded ? 0.25 : 1e-4));  // as eval/agreement.cpp allows bf16, which also has 8 bits
  }
}

TEST_CASE("the detector names its instruction set, and says how to convert a file that has no plan") {
  CHECK_THAT(Detector(version_2("wed.safetensors")).runtime(),
             ContainsSubstring(std::string(name_of(instruction_set()))));
  for (const char* file : {"tests/formats/version-1/run/last.safetensors", "tests/golden/tiny_v8_last.pt"})
    CHECK_THROWS_WITH(Detector(source_file(file)), ContainsSubstring("floret export --weights ") &&
                                                       ContainsSubstring(std::string(file) + " --format safetensors"));
}

TEST_CASE("options that need LibTorch are refused") {
  const fs::path weights = version_2("wed.safetensors");
  CHECK_THROWS_WITH(Detector(weights, {.device = "cuda"}), ContainsSubstring("only on the CPU"));
  CHECK_THROWS_WITH(Detector(weights, {.precision = "fp16"}), ContainsSubstring("use auto or fp32"));
  CHECK_THROWS_WITH(Detector(weights, {.path = "plain"}), ContainsSubstring("needs LibTorch"));
}

}  // namespace floret::test
