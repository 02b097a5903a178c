#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <opencv2/videoio.hpp>

#include <csignal>

#include "image/image.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::string tiny_weights = source_file("tests/formats/version-1/run/last.safetensors");

/// Frames of noise, which compress poorly. Returns whether this OpenCV can write that kind of file.
bool write_noise_video(const fs::path& file, const std::string& codec, double rate, int frames) {
  cv::Mat frame(96, 128, CV_8UC3);
  cv::VideoWriter video(file.string(), cv::VideoWriter::fourcc(codec[0], codec[1], codec[2], codec[3]), rate,
                        frame.size());
  for (int i = 0; i < frames; ++i) {
    cv::RNG(i + 1).fill(frame, cv::RNG::UNIFORM, 0, 256);
    video.write(frame);
  }
  return video.isOpened();
}

}  // namespace

TEST_CASE("scoring another detector's results keeps no image in memory") {
  const floret::TemporaryFolder folder;
  image::write_image(folder / "grey.jpg", cv::Mat(640, 640, CV_8UC3, cv::Scalar::all(90)));
  const auto peak_mb_with = [&](int images) {
    const std::string set = std::to_string(images);
    for (int i = 0; i < images; ++i) {
      folder.write(set + "/images/val/" + std::to_string(i) + ".jpg", read_file(folder / "grey.jpg"));
      folder.write(set + "/labels/val/" + std::to_string(i) + ".txt", "0 0.5 0.5 0.2 0.2\n");
    }
    const fs::path data = folder.write(set + "/data.yaml", "train: images/val\nval: images/val\nnames: [bud]\n");
    const Outcome outcome = run_floret({"val", "--data", data, "--detections", folder.write("none.json", "[]")});
    REQUIRE(outcome.status == 0);
    return outcome.peak_mb;
  };
  CHECK(peak_mb_with(200) < peak_mb_with(2) + 80);  // their pixels are 234 MB
}

TEST_CASE("results that do not fit the disk fail the command") {
  const Outcome printed =
      run_program({"sh", "-c", R"("$0" info --model yolov8n --imgsz 32 --json >/dev/full)", FLORET_PROGRAM});
  CHECK(printed.status == 1);
  CHECK_THAT(printed.err, ContainsSubstring("No space left"));

  // A limit on the size of files fails a write as a full disk does.
  const floret::TemporaryFolder folder;
  const std::string name = GENERATE("row.avi", "row.mkv");
  if (!write_noise_video(folder / name, "MJPG", 10, 60)) SKIP("this OpenCV cannot write " << name);
  const Outcome drawn =
      run_program({"sh", "-c", R"(trap '' XFSZ; ulimit -f 64; exec "$0" "$@")", FLORET_PROGRAM, "predict", "--weights",
                   tiny_weights, folder / name, "--out", folder / "out", "--save", "pictures"});
  CHECK(drawn.status == 1);
  CHECK_THAT(drawn.err, ContainsSubstring("of its 60 frames reached the disk"));
  CHECK(fs::is_empty(folder / "out/pictures"));
}

TEST_CASE("predict takes an ASF video and a rate of 119.667, and names a file that it leaves out") {
  const floret::TemporaryFolder folder;
  folder.write("in/scan.xyz", "?");
  if (!write_noise_video(folder / "in/fast.mkv", "MJPG", 119.667, 4) ||
      !write_noise_video(folder / "in/row.asf", "WMV2", 10, 3))
    SKIP("this OpenCV has no FFmpeg");
  const Outcome outcome = run_floret({"predict", "--weights", tiny_weights, folder / "in", "--out", folder / "out"});
  CHECK(outcome.status == 0);
  CHECK(std::ranges::count(outcome.out, '\n') == 7);
  CHECK_THAT(outcome.err, ContainsSubstring("scan.xyz"));
  CHECK_THAT(cv::VideoCapture((folder / "out/pictures/fast.mp4").string()).get(cv::CAP_PROP_FPS),
             Catch::Matchers::WithinAbs(119.667, 0.01));
}

TEST_CASE("an interrupted predict can be given again, and keeps a label that was corrected meanwhile") {
  const floret::TemporaryFolder folder;
  constexpr int frames = 600;
  REQUIRE(write_noise_video(folder / "row.avi", "MJPG", 10, frames));
  std::vector<std::string> command{"predict", "--weights",    tiny_weights, folder / "row.avi",
                                   "--out",   folder / "out", "--save",     "labels,json"};
  const fs::path label = folder / "out/labels/row/000000.txt";
  REQUIRE(run_floret(command, [&] { return fs::exists(label); }, SIGKILL).status == -SIGKILL);
  write_file(label, "corrected");

  std::vector<std::string> another = command;
  another.emplace_back("--conf=0.9");
  CHECK_THAT(run_floret(another).err, ContainsSubstring("already holds files"));
  CHECK(run_floret(command).status == 0);
  CHECK(read_file(label) == "corrected");
  CHECK(std::ranges::count(read_file(folder / "out/detections.jsonl"), '\n') == frames);
  CHECK_THAT(run_floret(command).err, ContainsSubstring("already holds files"));
}

TEST_CASE("predict and explain write nothing into a data set's split") {
  const floret::TemporaryFolder folder;
  write_shapes(folder, 3, 2);
  for (const char* kind : {"images", "labels"}) fs::copy(folder / "shapes" / kind / "train", folder / "flat");
  const std::string command = GENERATE("predict", "explain");
  const auto run_into = [&](const fs::path& out) {
    return run_floret({command, "--weights", tiny_weights, folder / "shapes/images/val", "--out", folder / out});
  };
  for (const char* inside : {"shapes/images/val/found", "shapes/labels/train/new/found", "flat/found"}) {
    CHECK_THAT(run_into(inside).err, ContainsSubstring("inside a data set"));
    CHECK_FALSE(fs::exists(folder / inside));
  }
  CHECK(run_into("shapes/found").status == 0);
}

}  // namespace floret::test
