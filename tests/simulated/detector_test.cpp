#include <floret/detector.hpp>

#include "check/scenes.hpp"
#include "core/parallel.hpp"
#include "simulated/support.hpp"

namespace floret::test {

TEST_CASE("a full-size YOLOv8n detection is one upload, one download and at most 150 launches", "[gpu]") {
  const floret::TemporaryFolder folder;
  const nn::Network network({.classes = 2});
  nn::Weights{network.config(), {"bud", "bloom"}, {640, 640}, 0.25, network.state()}.write(folder / "w");
  const Detector detector(folder / "w");
  const cv::Mat frame = check::blotches(GENERATE(cv::Size{640, 640}, cv::Size{1280, 720}), 0);
  detector.detect(frame);
  REQUIRE(detector.runtime() == "cuda:0, fp16, tuned path");

  simulated::take_counts();
  detector.detect(frame);
  const simulated::Counts counts = simulated::take_counts();
  fmt::print("{} launches, {} bytes up, {} bytes down\n", counts.launches, counts.uploaded_bytes,
             counts.downloaded_bytes);
  CHECK(counts.replays == 1);
  CHECK(counts.uploads == 1);
  CHECK(counts.downloads == 1);
  CHECK(counts.downloaded_bytes < 16 * 1024);
  CHECK(counts.waits == 1);
  CHECK(counts.launches <= 150);
}

TEST_CASE("threads share a detector, and two detectors meet new sizes side by side", "[gpu]") {
  const floret::TemporaryFolder folder;
  golden_weights("wed").write(folder / "w");
  const DetectorOptions options{.confidence = 0, .max_detections = 20, .input_size = cv::Size{128, 128}};
  std::vector<cv::Mat> frames;
  std::vector<std::vector<Detection>> expected;
  for (const Detector alone(folder / "w", options); const int height : {32, 64, 96, 128}) {
    frames.push_back(check::blotches({128, height}, height));
    expected.push_back(alone.detect(frames.back()));
  }

  // Warmed up in this thread, and then used only by others.
  const std::array detectors{Detector(folder / "w", options), Detector(folder / "w", options)};
  detectors[0].detect(frames[0]);
  simulated::take_counts();
  std::array<std::vector<Detection>, 24> results;
  const auto detect = [&](std::size_t i) { results[i] = detectors[i % 2].detect(frames[i / 2 % frames.size()]); };
  parallel_for(results.size(), detect, 6);
  for (std::size_t i = 0; i < results.size(); ++i) CHECK((results[i] == expected[i / 2 % frames.size()]));
  CHECK(simulated::take_counts().replays >= 16);
  for (const Detector& detector : detectors) CHECK(detector.runtime() == "cuda:0, fp16, tuned path");
}

TEST_CASE("a detector whose first frame comes out wrong takes the plain path", "[gpu]") {
  const std::string kernel = GENERATE("LetterboxPixels", "FinishedConv", "ResampleForward", "EmaMixGroup",
                                      "GatherPatches", "RankCandidates", "Suppress");
  CAPTURE(kernel);
  const floret::TemporaryFolder folder;
  golden_weights("wed").write(folder / "w");
  DetectorOptions options{.confidence = 0, .max_detections = 20, .input_size = cv::Size{256, 256}};
  const cv::Mat frame = check::blotches({256, 256}, 0);
  const Variable fault("FLORET_SIMULATED_FAULT", "wrong:" + kernel);
  Messages messages;
  const Detector detector(folder / "w", options);
  const std::vector<Detection> found = detector.detect(frame);
  CHECK(detector.runtime() == "cuda:0, fp16, plain path");
  CHECK_THAT(messages.take(), ContainsSubstring("failed on the first image"));
  options.path = "plain";
  CHECK((found == Detector(folder / "w", options).detect(frame)));
}

TEST_CASE("a blank first frame does not fail a detector's trial", "[gpu]") {
  const std::string name = GENERATE("wed", "cyolo");
  const std::string precision = GENERATE("fp32", "bf16", "fp16");
  const floret::TemporaryFolder folder;
  golden_weights(name).write(folder / "w");
  const Detector detector(folder / "w", {.precision = precision, .input_size = cv::Size{256, 256}});
  detector.detect(cv::Mat::zeros(256, 256, CV_8UC3));
  CHECK(detector.runtime() == "cuda:0, " + precision + ", tuned path");
}

}  // namespace floret::test
