#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <csignal>
#include <future>

#include "core/log.hpp"
#include "core/random.hpp"
#include "image/image.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"

namespace floret::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::vector<std::string> small_sweep(const fs::path& data, const fs::path& out, std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"sweep",    "cbam",
                             "--data",   data,
                             "--out",    out,
                             "--set",    "model.width=0.0625",
                             "--set",    "model.depth=0.1",
                             "--recipe", "field",
                             "--imgsz",  "64",
                             "--batch",  "4",
                             "--epochs", "5",
                             "--seeds",  "0,1",
                             "--set",    "runtime.threads=1",
                             "--set",    "val.min_score=0",
                             "--json"});
  return more;
}

/// All of a sweep's table but its times, and the bytes of its runs.
Json outcome_of(const fs::path& folder) {
  Json found = run_floret({"report", folder, "--json"}).json()["rows"];
  for (Json& row : found) {
    row.erase("ms");
    row.erase("fps");
  }
  for (const char* run : {"baseline-seed0", "baseline-seed1", "cbam-seed0", "cbam-seed1"})
    for (const char* file : {"best.safetensors", "results.csv", "result.json"})
      found.push_back(std::hash<std::string>{}(read_file(folder / run / file)));
  return found;
}

}  // namespace

TEST_CASE("a sweep gives the same table unbroken, killed at random, in jobs, and as a job array") {
  const floret::TemporaryFolder folder;
  const fs::path data = write_shapes(folder, 12, 4);
  const Stopwatch unbroken;
  const Outcome whole = run_floret(small_sweep(data, folder / "whole"));
  const double seconds = unbroken.seconds();
  REQUIRE(whole.status == 0);
  CHECK(whole.json()["trained"] == 4);
  const Json expected = outcome_of(folder / "whole");
  CHECK(expected[0]["ap50"] > 0);
  for (const char* file : {"report.md", "report.csv", "report.tex", "report.html", "cbam-seed1/report.html"})
    CHECK(fs::file_size(folder / "whole" / file) > 500);

  Random random{1};
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Stopwatch clock;
    const double moment = random.uniform(0.1, 0.4) * seconds;
    const Outcome outcome = run_floret(
        small_sweep(data, folder / "killed"), [&] { return clock.seconds() > moment; },
        attempt % 4 == 3 ? SIGTERM : SIGKILL);
    CHECK_THAT(outcome.err, !ContainsSubstring("floret: "));
  }
  REQUIRE(run_floret(small_sweep(data, folder / "killed", {"--jobs", "2"})).status == 0);
  CHECK(outcome_of(folder / "killed") == expected);

  const fs::path shared = folder / "it's $(shared)";
  const std::string script =
      run_floret(small_sweep(data, shared, {"--slurm", "3", "--device", "cpu"})).json()["script"];
  CHECK_THAT(read_file(script), ContainsSubstring("#SBATCH --array=1-3\n") && !ContainsSubstring("gpu"));
  CHECK_THAT(run_floret({"report", shared}).out, ContainsSubstring("CBAM, seed 1, is not finished"));
  std::vector<std::future<Outcome>> tasks;
  for (const std::string task : {"1", "2", "3"})
    tasks.push_back(std::async(std::launch::async,
                               [=] { return run_program({"env", "SLURM_ARRAY_TASK_ID=" + task, "sh", script}); }));
  for (auto& task : tasks) CHECK(task.get().status == 0);
  CHECK_THAT(read_file(shared / "report.md"),
             !ContainsSubstring("not finished") && ContainsSubstring("Latency was timed"));
  CHECK(outcome_of(shared) == expected);
}

TEST_CASE("a sweep's folder of format version 1 still reports, and its runs are reused") {
  const floret::TemporaryFolder folder;
  fs::copy(source_file("tests/formats/sweep-1"), folder.path(), fs::copy_options::recursive);
  const std::string table = read_file(folder / "report.csv");
  REQUIRE(run_floret({"report", folder.path()}).status == 0);
  CHECK(read_file(folder / "report.csv") == table);
  const Json again = run_floret({"sweep", "cbam", "--data", source_file("tests/formats/version-1/data"), "--out",
                                 folder.path(), "--set", "model.width=0.03", "--set", "val.min_score=0", "--imgsz",
                                 "64", "--epochs", "2", "--seeds", "0,1", "--json"})
                         .json();
  CHECK(again["reused"] == 4);
  CHECK(again["trained"] == 0);
}

TEST_CASE("a sweep that names no recipe keeps the default of the release that began it") {
  const floret::TemporaryFolder folder;
  fs::copy(source_file("tests/formats/sweep-1"), folder / "old", fs::copy_options::recursive);
  const fs::path file = folder.write(
      "own.json", R"({"model": "yolov5m", "ladder": [{"name": "CBAM", "set": {"model.attention": "cbam"}}]})");
  const auto sweep_into = [&](const std::string& out) {
    return run_floret({"sweep", file, "--data", source_file("tests/formats/version-1/data"), "--out", folder / out,
                       "--set", "model.width=0.03", "--set", "val.min_score=0", "--imgsz", "64", "--epochs", "2",
                       "--seeds", "0", "--json"})
        .json();
  };
  for (int again = 0; again < 2; ++again) CHECK(sweep_into("old")["reused"] == 2);
  CHECK(sweep_into("new")["trained"] == 2);
  CHECK(read_json(folder / "new/baseline-seed0/config.json")["settings"]["optimiser"]["kind"] == "muon");
}

TEST_CASE("a run that was killed before its first checkpoint begins again") {
  const floret::TemporaryFolder folder;
  REQUIRE(run_floret({"train", "--data", write_shapes(folder, 4, 2), "--model", "yolov5n", "--set", "model.width=0.03",
                      "--imgsz", "64", "--epochs", "2", "--out", folder / "whole"})
              .status == 0);
  folder.write("early/config.json", read_file(folder / "whole/config.json"));
  REQUIRE(run_floret({"train", "--resume", folder / "early"}).status == 0);
  CHECK((read_file(folder / "early/last.safetensors") == read_file(folder / "whole/last.safetensors")));
  fs::remove(folder / "whole/resume.safetensors");
  CHECK_THAT(run_floret({"train", "--resume", folder / "whole"}).err, ContainsSubstring("no resume.safetensors"));
}

TEST_CASE("val splits scores by tags, and explain sets models side by side") {
  const floret::TemporaryFolder folder;
  const fs::path data = write_shapes(folder, 4, 2);
  // Image 4's labels, exactly, and nothing for image 5.
  REQUIRE(run_floret({"val", "--data", data, "--detections", folder.write("none.json", "[]"), "--out", folder / "none"})
              .status == 0);
  Json found = Json::array();
  for (Json label : Json(read_json(folder / "none/labels.json")["annotations"]))
    if (label["score"] = 0.9; label["image_id"] == 1) found.push_back(label);
  const Json scores =
      run_floret({"val", "--data", data, "--detections", folder.write("found.json", to_text(found)), "--coco-labels",
                  folder / "none/labels.json", "--tags", folder.write("tags.csv", "image,sky\n4.png,<b>\n5.png,grey\n"),
                  "--out", folder / "val", "--json"})
          .json();
  CHECK(scores["tags"][0]["value"] == "<b>");
  CHECK(scores["tags"][0]["ap50_95"] == 1);
  CHECK(scores["tags"][1]["ap50"] == 0);
  CHECK_THAT(read_file(folder / "val/report.html"), ContainsSubstring("Misses: 2") && !ContainsSubstring("<b>"));

  const fs::path run = source_file("tests/formats/version-1/run");
  folder.write("shapes/images/val/bad.png", "no image");
  const Outcome explained =
      run_floret({"explain", "--weights", run / "best.safetensors", "--weights", run / "last.safetensors",
                  folder / "shapes/images/val", "--out", folder / "heat"});
  CHECK(explained.status == 2);
  CHECK_THAT(explained.err, ContainsSubstring("bad.png"));
  CHECK(image::read_image(folder / "heat/4.jpg").size() == cv::Size{3 * (96 + 4), 96 + 20});
}

TEST_CASE("bench reports a case beside its floor") {
  const floret::TemporaryFolder folder;
  const Json cases = run_floret({"bench", "data", "--only", "convert", "--data", write_shapes(folder, 4, 2), "--json"})
                         .json()["cases"];
  REQUIRE(cases.size() == 1);
  CHECK(cases[0]["floor"] == "decoding");
  CHECK_THAT(run_floret({"bench", "trian"}).err, ContainsSubstring("no group 'trian'"));
}

}  // namespace floret::test
