#include "check/check_device.hpp"

#include "device/proven_path.hpp"
#include "simulated/support.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"

namespace floret::test {
namespace {

/// A user who has never run the check.
class NewUser {
 public:
  NewUser() : cache_("XDG_CACHE_HOME", folder_ / "cache"), data_(write_shapes(folder_, 4, 2)) {}

  /// Trains with the default path, in a process of its own.
  Outcome train() {
    const fs::path out = folder_ / std::to_string(++runs_);
    Outcome outcome = run_floret({"train", "--data", data_, "--model", "yolov8n", "--set", "model.width=0.0625",
                                  "--imgsz", "64", "--epochs", "1", "--out", out});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    runtime = read_json(out / "config.json")["runtime"];
    return outcome;
  }

  fs::path verdicts() const { return folder_ / "cache/floret/device-checks"; }

  std::string runtime;  ///< Of the last run

 private:
  floret::TemporaryFolder folder_;
  Variable cache_;
  fs::path data_;
  int runs_ = 0;
};

const auto is_checking = ContainsSubstring("Checking floret's kernels");

}  // namespace

TEST_CASE("auto takes the tuned path after one check, and checks again if the verdict is damaged", "[gpu]") {
  NewUser user;
  CHECK_THAT(user.train().err, is_checking && ContainsSubstring("Taking the tuned path"));
  CHECK(user.runtime == "cuda:0, bf16, tuned path");
  CHECK_THAT(user.train().err, !is_checking && ContainsSubstring("Taking the tuned path"));

  const Variable fault("FLORET_SIMULATED_FAULT", "crash:RenderPixels");  // which also keeps the second check short
  write_file(*fs::directory_iterator(user.verdicts()), R"({"subject": 1})");
  CHECK_THAT(user.train().err, is_checking && ContainsSubstring("'augmentation' failed: it crashed"));
  CHECK(user.runtime == "cuda:0, bf16, plain path as a graph");
  CHECK_THAT(user.train().err, !is_checking && ContainsSubstring("taking the plain path"));
}

TEST_CASE("a wrong kernel sends auto to the plain graph, and a driver without graphs to the eager path", "[gpu]") {
  const auto [fault, check, runtime] = GENERATE(table<std::string, std::string, std::string>(
      {{"wrong:NormInputGradient", "batch norm and SiLU", "plain path as a graph"},
       {"graphs", "v8 steps, plain graph", "plain path"}}));
  const Variable variable("FLORET_SIMULATED_FAULT", fault);
  NewUser user;
  CHECK_THAT(user.train().err, ContainsSubstring("since the check '" + check + "' failed"));
  CHECK(user.runtime == "cuda:0, bf16, " + runtime);
}

TEST_CASE("a program that cannot run the check takes the eager path, and remembers nothing", "[gpu]") {
  const NewUser user;
  Messages messages;
  set_device_checker(GENERATE("/no/such/floret", "true"));
  CHECK(device::with_proven_path({}).path == "eager");
  CHECK_THAT(messages.take(), ContainsSubstring("could not be run"));
  CHECK(device::with_proven_path({.path = "tuned"}).path == "tuned");
  CHECK(device::with_proven_path({.device = "cpu"}).path == "auto");
  CHECK_FALSE(fs::exists(user.verdicts()));
  set_device_checker(FLORET_PROGRAM);
}

TEST_CASE("a failure for lack of memory, or of the device itself, is not remembered", "[gpu]") {
  const NewUser user;
  const device::DeviceCheck works{.name = "LibTorch alone", .needed_by = device::NeededBy::eager, .failure = ""};
  device::remember_verdict(
      {"card", {works, {.name = "EMA", .failure = "CUDA out of memory. Tried to allocate 2 MiB"}}});
  device::remember_verdict(
      {"card", {{.name = "LibTorch alone", .needed_by = device::NeededBy::eager, .failure = "busy"}, {}}});
  CHECK_FALSE(fs::exists(user.verdicts()));
  device::remember_verdict({"card", {works, {.name = "EMA", .failure = "an illegal memory access"}}});
  CHECK(device::DeviceReport::read(*fs::directory_iterator(user.verdicts())).fastest_path() == "plain");
}

TEST_CASE("check-device prints a table of one model's operations, and fails with a wrong kernel", "[gpu]") {
  const NewUser user;
  const std::vector<std::string> command{"check-device", "--model", "c-yolov5m",   "--set", "model.width=0.0625",
                                         "--imgsz",      "64",      "--precision", "fp16"};
  const Outcome sound = run_floret(command);
  INFO(sound.out);
  CHECK(sound.status == 0);
  CHECK_THAT(sound.out, ContainsSubstring("Simulated GPU") && ContainsSubstring("CBAM") && !ContainsSubstring("EMA") &&
                            ContainsSubstring("Fastest path that passed: tuned"));
  CHECK_FALSE(fs::exists(user.verdicts()));  // which speak for every model

  const Variable fault("FLORET_SIMULATED_FAULT", "wrong:GateGradient");
  const Outcome broken = run_floret(command);
  CHECK(broken.status == 1);
  CHECK_THAT(broken.out, ContainsSubstring("CBAM: its error is") && ContainsSubstring("passed: plain"));
}

}  // namespace floret::test
