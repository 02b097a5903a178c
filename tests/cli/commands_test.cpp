#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/videoio.hpp>

#include <csignal>
#include <sstream>

#include "image/image.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;

std::vector<std::string> tiny_training(const fs::path& data, const fs::path& out, int epochs) {
  return {"train", "--data",  data, "--model", "yolov5n", "--set",  "model.width=0.03", "--out",
          out,     "--imgsz", "64", "--batch", "4",       "--json", "--epochs",         std::to_string(epochs)};
}

std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(Json::parse(line));
  return lines;
}

}  // namespace

TEST_CASE("a run that is interrupted or killed resumes to the same weights") {
  const int signal = GENERATE(SIGINT, SIGKILL);
  const floret::TemporaryFolder folder;
  const fs::path data = write_shapes(folder, 10, 3);
  const Outcome whole = run_floret(tiny_training(data, folder / "whole", 20));
  REQUIRE(whole.status == 0);
  for (const char* key :
       {"ap50", "ap50_95", "precision", "recall", "f1", "confidence", "classes", "images_per_second", "seconds"})
    CHECK(whole.json().contains(key));

  const Outcome broken = run_floret(
      tiny_training(data, folder / "broken", 20), [&] { return fs::exists(folder / "broken/last.safetensors"); },
      signal);
  CHECK(broken.status == (signal == SIGINT ? 1 : -SIGKILL));
  if (signal == SIGINT) CHECK_THAT(broken.err, ContainsSubstring("--resume"));
  REQUIRE(run_floret({"train", "--resume", folder / "broken"}).status == 0);
  for (const char* name : {"last.safetensors", "best.safetensors", "results.csv"})
    CHECK((read_file(folder / "whole" / name) == read_file(folder / "broken" / name)));
}

TEST_CASE("predict keeps every result apart, reads videos, and carries on past a bad file") {
  const floret::TemporaryFolder folder;
  REQUIRE(run_floret(tiny_training(write_shapes(folder, 4, 2), folder / "run", 1)).status == 0);
  const cv::Mat image = image::read_image(folder / "shapes/images/train/0.png");
  folder.write("in/bad.jpg", "no image");
  folder.write("in/田 [1]/.DS_Store", "");
  for (const char* name : {"in/a.bmp", "in/a.PNG", "in/田 [1]/a.png"}) image::write_image(folder / name, image);
  {
    cv::VideoWriter video((folder / "in/clip.avi").string(), cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 10,
                          image.size());
    for (int frame = 0; frame < 3; ++frame) video.write(image);
  }

  const Outcome outcome = run_floret({"predict", "--weights", folder / "run/best.safetensors", folder / "in", "--conf",
                                      "0", "--set", "predict.max_detections=4", "--out", folder / "out", "--json"});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("bad.jpg"));
  CHECK(read_file(folder / "out/detections.jsonl") == outcome.out);
  const std::vector<Json> lines = json_lines(outcome.out);
  REQUIRE(lines.size() == 6);
  CHECK(lines[4]["frame"] == 2);
  CHECK(lines[0]["detections"] == lines[5]["detections"]);
  for (const char* name : {"a.jpg", "a-2.jpg", "田 [1]/a.jpg"})
    CHECK(image::read_image(folder / "out/pictures" / name).size() == image.size());
  CHECK(cv::VideoCapture((folder / "out/pictures/clip.avi").string()).get(cv::CAP_PROP_FRAME_COUNT) == 3);
  CHECK(fs::exists(folder / "out/labels/clip/000002.txt"));

  const Json& first = lines[0]["detections"].at(0);
  double class_id = 0;
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  double score = 0;
  const std::string labels = read_file(folder / "out/labels/a.txt");
  CHECK(std::ranges::count(labels, ' ') == 4 * std::ranges::count(labels, '\n'));
  for (const char* list : {"labels/classes.txt", "labels/clip/classes.txt"})
    CHECK(read_file(folder / "out" / list) == "red\nblue\n");
  REQUIRE(run_floret({"predict", "--weights", folder / "run/best.safetensors", folder / "in/a.bmp", "--conf", "0",
                      "--out", folder / "scored", "--save", "scores"})
              .status == 0);
  const std::string scored = read_file(folder / "scored/labels/a.txt");
  CHECK(scored.starts_with(labels.substr(0, labels.find('\n'))));
  std::istringstream(scored) >> class_id >> x >> y >> width >> height >> score;
  CHECK(class_id == first["class"]);
  CHECK_THAT((x - width / 2) * image.cols, WithinAbs(first["box"][0], 0.01));
  CHECK_THAT((y + height / 2) * image.rows, WithinAbs(first["box"][3], 0.01));
  CHECK_THAT(score, WithinAbs(first["score"], 1e-4));
}

TEST_CASE("a model's printed config rebuilds it, however an editor saved it") {
  const floret::TemporaryFolder folder;
  const Json info =
      run_floret({"info", "--model", "wed-yolo", "--set", "model.classes=2", "--imgsz", "64", "--json"}).json();
  CHECK(info["parameters"] == 2'945'608);
  const fs::path file =
      folder.write("my model.json", "\xEF\xBB\xBF// mine\r\n" + Json{{"model", info["model"]}}.dump(1, '\t') + "\r\n");
  CHECK(run_floret({"info", "--model", file, "--imgsz", "64", "--json"}).json() == info);
}

TEST_CASE("a fault in the input exits with 2 and names its cause") {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"trian"}, "did you mean 'train'"},
      {{"train", "--model", "yolov8n", "--set", "model.upsampel=dysample"}, "did you mean 'model.upsample'"},
      {{"train", "--model", "yolov8n", "--imgsz", "100"}, "multiples of 32"},
      {{"train", "--model", "yolov9"}, "wed-yolo"},
      {{"train", "--model", "yolov8n", "--recipe", "fast"}, "msdp-net"},
      {{"train", "--epoch", "3"}, "did you mean '--epochs'"},
      {{"train", "epochs=3"}, "as --epochs 3"},
      {{"train", "lr0=0.1"}, "--set optimiser.lr="},
      {{"train", "--model", "yolov8n", "--set", "lr0=0.1"}, "--set optimiser.lr="},
      {{"train", "--weight-decay", "0"}, "--set optimiser.weight_decay="},
      {{"predict", "--weights", "w", "--device", "99", source_file("docs/sweep-report.png")}, "cuda:99"},
      {{"export", "--format", "int8", "--weights", "w", "--out", "o", "--set", "runtime.threads=0"},
       "runtime.threads is 0; it must be"},
      {{"val", "--data", "d"}, "--weights is required"},
      {{"predict", "--weights", "w", "absent.jpg"}, "absent.jpg does not exist"}};
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = run_floret(words);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, ContainsSubstring(cause));
  }
}

TEST_CASE("help before a command gives that command's options") {
  CHECK_THAT(run_floret({"help", "train"}).out, ContainsSubstring("--resume"));
  CHECK(run_floret({"help", "data", "split"}).out == run_floret({"data", "split", "--help"}).out);
}

TEST_CASE("the papers' recipes train, with their sizes and intervals") {
  const floret::TemporaryFolder folder;
  const fs::path data = write_shapes(folder, 2, 1);
  const auto settings_of = [&](const std::string& model, const std::string& recipe) {
    REQUIRE(run_floret({"train", "--data", data, "--model", model, "--recipe", recipe, "--epochs", "1", "--set",
                        "model.width=0.125", "--out", folder / recipe})
                .status == 0);
    return read_json(folder / recipe / "config.json")["settings"];
  };
  const Json wed = settings_of("wed-yolo", "wed-yolo");
  const Json msdp = settings_of("c-yolov5m", "msdp-net");
  CHECK(wed["loss"]["box"] == "wiou3");
  CHECK(wed["augment"]["quarter_turn"] > 0);
  CHECK(msdp["train"]["imgsz"] == "640x480");
  CHECK(msdp["train"]["val_every"] == 50);
  CHECK(msdp["train"]["keep_every"] == 100);
}

TEST_CASE("a run folder of format version 1 still opens and resumes") {
  const floret::TemporaryFolder folder;
  fs::copy(source_file("tests/formats/version-1"), folder.path(), fs::copy_options::recursive);
  const Outcome found =
      run_floret({"predict", "--weights", folder / "run/last.safetensors", folder / "data/images/val/0.bmp", "--conf",
                  "0", "--set", "predict.max_detections=1", "--precision", "fp32", "--json"});
  const Json expected = read_json(folder / "detection.json");
  const Json detection = found.json()["detections"].at(0);
  CHECK(detection["name"] == expected["name"]);
  CHECK_THAT(detection["score"], WithinAbs(expected["score"], 1e-5));
  for (int i = 0; i < 4; ++i) CHECK_THAT(detection["box"][i], WithinAbs(expected["box"][i], 0.01));

  const std::string history = read_file(folder / "run/results.csv");
  const Outcome resumed = run_floret({"train", "--resume", folder / "run", "--data", folder / "data", "--json"});
  CHECK(resumed.json()["epochs"] == 150);
  CHECK(read_file(folder / "run/results.csv").starts_with(history));
}

TEST_CASE("the settings page lists the settings as they are declared") {
  CHECK_THAT(read_file(source_file("docs/settings.md")), ContainsSubstring(run_floret({"settings", "--markdown"}).out));
}

}  // namespace floret::test
