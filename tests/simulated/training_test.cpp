#include <floret/extend.hpp>

#include "check/scenes.hpp"
#include "image/image.hpp"
#include "simulated/support.hpp"
#include "support/program.hpp"
#include "support/shapes.hpp"
#include "train/loader.hpp"

namespace floret::test {
namespace {

/// Two epochs of three batches, the last partial.
TrainOptions narrowed_run(const std::string& model, const fs::path& data) {
  TrainOptions options = options_for(model, "", "upstream");
  options.data = data.string();
  options.model.width = 0.125;
  options.epochs = 2;
  options.batch = 4;
  options.input_size = {96, 96};
  options.optimiser.nominal_batch = 8;
  options.runtime.path = "tuned";
  return options;
}

/// The three loss terms of each epoch in a run's results.csv.
Tensor epoch_losses(const fs::path& run) {
  std::istringstream lines(read_file(run / "results.csv"));
  std::vector<double> terms;
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream fields(line);
    const std::vector<double> row{std::istream_iterator<double>(fields), {}};
    terms.insert(terms.end(), row.begin() + 2, row.begin() + 5);
  }
  return at::tensor(terms);
}

std::string runtime_of(const fs::path& run) { return read_json(run / "config.json")["runtime"]; }

/// Halves its input on every second call, which a graph could not repeat.
struct Alternating : nn::Block {
  explicit Alternating(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return x * (is_training() && ++calls % 2 == 0 ? 0.5 : 1); }
  int calls = 0;
};

struct ReadsBack : nn::Block {
  explicit ReadsBack(const nn::BlockSpec& /*spec*/) {}
  Tensor forward(const Tensor& x) override { return x / (1 + x.abs().max().item<double>()); }
};

}  // namespace

TEST_CASE("the three models train with the CPU's losses, resume, validate and detect", "[gpu]") {
  const std::string model = GENERATE("yolov8n", "wed-yolo", "c-yolov5m");
  CAPTURE(model);
  const floret::TemporaryFolder folder;
  TrainOptions options = narrowed_run(model, write_shapes(folder, 10, 3));
  const auto run = [&](const std::string& device, const std::string& precision, const ShouldStop& should_stop = {}) {
    options.runtime.device = device;
    options.runtime.precision = precision;
    return train(options, folder / (device + precision + (should_stop ? "-broken" : "")), {.should_stop = should_stop});
  };
  run("cpu", "fp32");
  run("cuda", "fp32");
  const Tensor expected = epoch_losses(folder / "cpufp32");
  REQUIRE(expected.numel() == 6);
  CHECK((epoch_losses(folder / "cudafp32") / expected - 1).abs().max().item<double>() < 1e-3);

  simulated::take_counts();
  const TrainSummary summary = run("cuda", "auto");
  CHECK(simulated::take_counts().replays >= 2);
  CHECK(runtime_of(folder / "cudaauto") == "cuda:0, bf16, tuned path");
  CHECK((epoch_losses(folder / "cudaauto") / expected - 1).abs().max().item<double>() < 0.05);

  CHECK(run("cuda", "auto", [batches = 4]() mutable { return batches-- == 0; }).interrupted);
  resume(folder / "cudaauto-broken");
  for (const char* name : {"resume.safetensors", "results.csv"})
    CHECK((read_file(folder / "cudaauto" / name) == read_file(folder / "cudaauto-broken" / name)));

  const fs::path best = folder / "cudaauto/best.safetensors";
  CHECK(validate({options.data, best}).scores.all.ap50 == summary.scores.all.ap50);

  const cv::Mat image = image::read_image(folder / "shapes/images/val/10.png");
  const auto best_score = [&](const std::string& device) {
    const Detector detector(best, {.device = device, .precision = "fp32", .confidence = 0});
    const float score = detector.detect(image).at(0).score;
    CHECK_THAT(detector.runtime(), ContainsSubstring("tuned path"));
    return score;
  };
  CHECK_THAT(best_score("cuda"), WithinRel(best_score("cpu"), 1e-4F));
}

TEST_CASE("a run learns, in bf16 and in fp16, and reports the scores that val gives", "[gpu]") {
  const std::string precision = GENERATE("auto", "fp16");
  CAPTURE(precision);
  const floret::TemporaryFolder folder;
  TrainOptions options = narrowed_run("yolov8n", write_shapes(folder, 64, 16));
  options.epochs = 20;
  options.val_every = 20;
  options.batch = 8;
  options.optimiser = {.kind = "muon", .warmup_min_steps = 0, .nominal_batch = 8};
  options.augment = {.mosaic = 0, .scale = 0.2};
  options.runtime.precision = precision;
  const Scores scores = train(options, folder / "run").scores;
  CHECK(scores.all.ap50 > 0.8);
  const Scores again = validate({options.data, folder / "run/best.safetensors"}).scores;
  CHECK(again.all.ap50_95 == scores.all.ap50_95);
  CHECK(again.confidence == scores.confidence);
}

TEST_CASE("the plain step replays as a graph, with the eager step's bytes", "[gpu]") {
  const std::string model = GENERATE("wed-yolo", "c-yolov5m");
  const floret::TemporaryFolder folder;
  TrainOptions options = narrowed_run(model, write_shapes(folder, 10, 3));
  for (const std::string path : {"plain", "eager"}) {
    options.runtime.path = path;
    simulated::take_counts();
    train(options, folder / path);
    CHECK((simulated::take_counts().replays > 0) == (path == "plain"));
  }
  CHECK(runtime_of(folder / "plain") == "cuda:0, bf16, plain path as a graph");
  CHECK((read_file(folder / "plain/resume.safetensors") == read_file(folder / "eager/resume.safetensors")));
}

TEST_CASE("a full-size YOLOv8n step never waits for the host, and has at most 800 launches", "[gpu]") {
  const std::string recipe = GENERATE("upstream", "default");
  const device::Runtime runtime = device::choose_runtime({.path = "tuned"}, device::Use::training);
  const device::OwnStream stream(runtime.device);
  TrainOptions options = options_for("yolov8n", "", recipe);
  options.batch = 2;  // which changes no count
  options.model.classes = check::scene_classes;
  options.optimiser.nominal_batch = options.batch;
  options.augment.close_mosaic = 0;
  options.augment.hue_multiplies = false;
  const dataset::ImageStore images = check::labelled_scenes(options);
  training::Learner learner(options, std::make_shared<nn::Network>(options.model), 2, runtime);
  training::Loader loader(options, images, learner.loss(), runtime, 0);
  learner.learn(loader.next());

  simulated::take_counts();
  REQUIRE(learner.learn(loader.next()).defined());
  const simulated::Counts step = simulated::take_counts();
  fmt::print("{} recipe: {} launches, {} uploads of {} bytes\n", recipe, step.launches, step.uploads,
             step.uploaded_bytes);
  constexpr int muon_launches = 150;
  CHECK(step.launches <= 800 + (options.optimiser.kind == "muon" ? muon_launches : 0));
  CHECK(step.waits == 0);
  CHECK(step.downloads == 0);
  CHECK(step.uploaded_bytes < 4096);
  CHECK(step.replays == (options.optimiser.kind == "muon" ? 2 : 1));

  learner.save();
  CHECK(simulated::take_counts().downloads <= 10);  // four flat buffers, and some counters
}

TEST_CASE("a sweep's three jobs share one copy of the images, and give one job's results", "[gpu]") {
  const floret::TemporaryFolder folder;
  SweepOptions options{.sweep = "wed-ablation",
                       .data = write_shapes(folder, 10, 3),
                       .settings = {"model.width=0.125", "train.epochs=2", "train.batch=4", "train.imgsz=64",
                                    "runtime.path=tuned", "runtime.threads=1"},
                       .seeds = {0}};
  Messages messages;
  // The jobs wait for each other at their first batch, so that all three hold the images at once.
  std::atomic<int> started = 0;
  const ShouldStop start_together = [&] {
    thread_local int calls = 0;
    if (++calls == 2) ++started;
    while (calls == 2 && started < 3) std::this_thread::yield();
    return false;
  };
  options.jobs = 3;
  options.folder = folder / "three";
  const SweepSummary three = sweep(options, start_together);
  CHECK(three.failures.empty());
  CHECK(three.trained == 5);
  const std::string log = messages.take();
  const std::string_view before_any_ends = std::string_view(log).substr(0, log.find("epoch 1/2"));
  CHECK(before_any_ends.find("move to cuda:0") != std::string::npos);
  CHECK(before_any_ends.find("move to cuda:0") == before_any_ends.rfind("move to cuda:0"));
  CHECK_THAT(log, !ContainsSubstring("warning"));

  options.jobs = 1;
  options.folder = folder / "one";
  CHECK(sweep(options).failures.empty());
  int runs = 0;
  for (const auto& entry : fs::directory_iterator(folder / "one")) {
    if (!fs::exists(entry.path() / "last.safetensors")) continue;
    const fs::path twin = folder / "three" / entry.path().filename();
    CHECK((read_file(entry.path() / "last.safetensors") == read_file(twin / "last.safetensors")));
    ++runs;
  }
  CHECK(runs == 5);
}

TEST_CASE("a job array asks for as many GPUs as its devices need", "[gpu]") {
  const auto [option, value, wanted] = GENERATE(table<std::string, std::string, std::string>(
      {{"--device", "auto", "--gres=gpu:1\n"}, {"--devices", "0,1,cuda:2", "--gres=gpu:3\n"}}));
  const floret::TemporaryFolder folder;
  const Outcome outcome = run_floret({"sweep", "cbam", "--data", write_shapes(folder, 4, 2), "--out", folder / "out",
                                      "--set", "model.width=0.0625", "--imgsz", "64", "--slurm", "2", option, value});
  REQUIRE(outcome.status == 0);
  CHECK_THAT(read_file(folder / "out/sweep.sbatch"), ContainsSubstring(wanted));
}

TEST_CASE("a second run takes no new stream, and images that do not fit stay on the host", "[gpu]") {
  const floret::TemporaryFolder folder;
  const TrainOptions options = narrowed_run("yolov8n", write_shapes(folder, 10, 3));
  train(options, folder / "first");
  simulated::take_counts();
  Messages messages;
  simulated::set_free_bytes(1 << 16);
  train(options, folder / "second");
  simulated::set_free_bytes(std::int64_t{1} << 34);
  CHECK(simulated::take_counts().streams == 0);
  CHECK_THAT(messages.take(), ContainsSubstring("stay on the host"));
  CHECK((read_file(folder / "first/last.safetensors") == read_file(folder / "second/last.safetensors")));
}

TEST_CASE("a program's own module is not frozen into a graph, and one that cannot be recorded still trains", "[gpu]") {
  register_attention<Alternating>("alternating");
  register_attention<ReadsBack>("reads-back");
  const floret::TemporaryFolder folder;
  TrainOptions options = narrowed_run("yolov8n", write_shapes(folder, 10, 3));
  Messages messages;
  const auto weights_on = [&](const std::string& path) {
    options.runtime.path = path;
    train(options, folder / options.model.attention / path);
    return read_file(folder / options.model.attention / path / "last.safetensors");
  };
  options.model.attention = "alternating";
  CHECK((weights_on("plain") == weights_on("eager")));
  CHECK_THAT(messages.take(), ContainsSubstring("Training without CUDA graphs"));

  options.model.attention = "reads-back";
  const simulated::FaultLog log;
  weights_on("tuned");
  CHECK_THAT(log.text, ContainsSubstring("a wait inside a capture"));
  CHECK_THAT(messages.take(), ContainsSubstring("running without CUDA graphs"));
  weights_on("eager");
  CHECK(error(epoch_losses(folder / "reads-back/tuned"), epoch_losses(folder / "reads-back/eager")) < 0.05);
}

}  // namespace floret::test
