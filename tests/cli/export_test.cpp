#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#ifdef FLORET_READS_ONNX
#include <opencv2/dnn.hpp>
#endif

#include "image/image.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Outcome run_export(const fs::path& weights, const std::string& format, const fs::path& out,
                   const std::vector<std::string>& more = {}) {
  std::vector<std::string> words{"export", "--weights", weights, "--format", format, "--out", out, "--json"};
  words.insert(words.end(), more.begin(), more.end());
  return run_floret(words);
}

/// The strongest of all predictions in an image of 96 px.
Json strongest_predictions(const fs::path& weights, const fs::path& image, const char* program = FLORET_PROGRAM) {
  return run_program({program, "predict", "--weights", weights, image, "--imgsz", "96", "--conf", "0", "--precision",
                      "fp32", "--set", "predict.max_detections=20", "--json"})
      .json()
      .at("detections");
}

}  // namespace

TEST_CASE("an upstream checkpoint exports to files that predict as it does, and nothing is overwritten") {
  const fs::path weights = source_file(GENERATE("tests/golden/tiny_v8_last.pt", "tests/golden/tiny_v5_best.pt"));
  const floret::TemporaryFolder folder;
  write_shapes(folder, 2, 0);
  const fs::path image = folder / "shapes/images/train/1.png";
  const Json expected = strongest_predictions(weights, image);
  REQUIRE(expected.size() == 20);

  const fs::path own = folder / "new folder/own.safetensors";
  const Outcome outcome = run_export(weights, "safetensors", own);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.json()["bytes"] == fs::file_size(own));
  CHECK(strongest_predictions(own, image) == expected);
  CHECK(strongest_predictions(own, image, FLORET_EDGE_PROGRAM) == expected);

  const Outcome again = run_export(weights, "safetensors", own, {"--half"});
  CHECK(again.status == 2);
  CHECK_THAT(again.err, ContainsSubstring("exists"));
  CHECK(outcome.json()["bytes"] == fs::file_size(own));
  CHECK_THAT(run_export(weights, "tflite", folder / "x").err, ContainsSubstring("onnx, safetensors or int8"));

#ifdef FLORET_READS_ONNX
  REQUIRE(run_export(weights, "onnx", folder / "model.onnx", {"--imgsz", "96"}).status == 0);
  cv::dnn::Net net = cv::dnn::readNetFromONNX(folder / "model.onnx");
  net.setInput(cv::dnn::blobFromImage(image::read_image(image), 1 / 255.0, {}, {}, /*swapRB=*/true));
  const cv::Mat output = net.forward();
  const cv::Mat scores = output.reshape(1, output.size[1]).rowRange(4, output.size[1]);
  CHECK(std::abs(cv::norm(scores, cv::NORM_INF) / expected[0]["score"].get<double>() - 1) < 1e-3);
#endif
}

TEST_CASE("an int8 export keeps a trained model's AP, and val then runs it in int8") {
  const std::string model =
      GENERATE(as<std::string>{}, "yolov8n", source_file("tests/support/conv_options_model.json"));
  CAPTURE(model);
  const floret::TemporaryFolder folder;
  const fs::path data = write_shapes(folder, 48, 32);
  const std::string width = model == "yolov8n" ? "model.width=0.125" : "model.width=1";
  REQUIRE(run_floret({"train", "--data", data, "--model", model, "--set", width, "--imgsz", "96", "--batch", "4",
                      "--epochs", "16", "--set", "train.val_every=16", "--out", folder / "run"})
              .status == 0);
  const fs::path weights = folder / "run/best.safetensors";
  CHECK_THAT(run_export(weights, "int8", folder / "int8").err, ContainsSubstring("--data is required"));
  const Json scores = run_export(weights, "int8", folder / "int8", {"--data", data}).json();
  CHECK(scores["fp32"]["ap50"] > 0.7);
  CHECK(scores["int8"]["ap50"] > scores["fp32"]["ap50"].get<double>() - 0.03);

  const Outcome val = run_floret({"val", "--weights", folder / "int8", "--data", data, "--device", "cpu", "--json"});
  CHECK_THAT(val.err, ContainsSubstring("int8 convolutions"));
  CHECK(val.json()["ap50"] == scores["int8"]["ap50"]);

  // The file is smaller, and it and the run's own open without LibTorch.
  CHECK(fs::file_size(folder / "int8") < 0.6 * fs::file_size(weights));
  const fs::path image = folder / "shapes/images/train/1.png";
  for (const fs::path& file : {weights, folder / "int8"})
    CHECK(strongest_predictions(file, image, FLORET_EDGE_PROGRAM) == strongest_predictions(file, image));
}

}  // namespace floret::test
