#include "bench/bench.hpp"

#include <floret/detector.hpp>
#include <floret/settings.hpp>

#include <fmt/ranges.h>

#include "bench/bench_inputs.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "eval/model_info.hpp"
#include "image/image.hpp"

namespace floret::bench {
namespace {

using Words = BenchInputs::Words;

/// `measure` fills in the figures.
struct BenchCase {
  std::string group, name, unit;
  std::function<void(BenchInputs&, BenchResult&)> measure;
};

void set_floor(BenchResult& result, const char* kind, double milliseconds) {
  result.floor = kind;
  result.floor_milliseconds = milliseconds;
}

double start_up_milliseconds(BenchInputs& bench) { return bench.milliseconds_of({"settings"}); }

struct TrainingLoad {
  std::string model = "yolov8n", recipe = "upstream", setting = "train.seed=0";
  int batch = 16, side = 640, boxes = 5;
};

/// The second epoch is timed, as `train` itself reports it.
BenchCase training_case(const std::string& name, const TrainingLoad& load) {
  return {"train", name, "image", [load](BenchInputs& bench, BenchResult& result) {
            const int images =
                std::max(load.batch, 16 * 640 * 640 / (load.side * load.side)) * (bench.is_on_gpu() ? 50 : 1);
            const Json summary = bench.run(bench.on_runtime({"train",
                                                             "--data",
                                                             bench.repeated_set(images, load.boxes),
                                                             "--model",
                                                             load.model,
                                                             "--recipe",
                                                             load.recipe,
                                                             "--batch",
                                                             std::to_string(load.batch),
                                                             "--imgsz",
                                                             std::to_string(load.side),
                                                             "--epochs",
                                                             "2",
                                                             "--set",
                                                             load.setting,
                                                             "--set",
                                                             "augment.close_mosaic=0",
                                                             "--set",
                                                             "train.val_every=2",
                                                             "--out",
                                                             bench.new_path()}));
            result.milliseconds = 1e3 / summary["images_per_second"].get<double>();
            const Json info = bench.run({"info", "--weights", summary["weights"]});
            set_floor(result, "arithmetic", bench.arithmetic_milliseconds(3 * info["gflops"].get<double>()));
          }};
}

void add_training(std::vector<BenchCase>& cases) {
  for (const std::string& model : shipped_names("models")) cases.push_back(training_case(model, {.model = model}));
  for (const std::string loss : {"eiou", "siou", "wiou3"})
    cases.push_back(training_case("yolov8n, " + loss, {.setting = "loss.box=" + loss}));
  for (const int batch : {4, 64})
    cases.push_back(training_case(fmt::format("yolov8n, batch {}", batch), {.batch = batch}));
  for (const int side : {320, 1280})
    cases.push_back(training_case(fmt::format("yolov8n, {} px", side), {.side = side}));
  cases.push_back(training_case("yolov8n, streamed", {.setting = "data.cache_gb=0"}));
  cases.push_back(training_case("yolov8n, field recipe", {.recipe = "field"}));
  for (const std::string model : {"yolov8n", "yolov5n"})
    cases.push_back(training_case(model + ", 500 boxes", {.model = model, .boxes = 500}));
}

/// The floor counts the dense head, though the CPU computes boxes only where a score passes.
double inference_floor(BenchInputs& bench, std::optional<cv::Size> input = {}) {
  return bench.arithmetic_milliseconds(eval::describe_weights(bench.weights(), input).gflops);
}

BenchCase detector_case(const char* group, const std::string& name, cv::Size size, DetectorOptions options,
                        cv::Size input, int passes = 1) {
  return {group, name, "image", [=](BenchInputs& bench, BenchResult& result) mutable {
            const RuntimeOptions& runtime = bench.options().runtime;
            options.device = runtime.device;
            options.precision = runtime.precision;
            options.path = runtime.path;
            const cv::Mat image = bench.collage(size);
            const Detector detector(bench.weights(), options);
            for (int warming = 0; warming < 2; ++warming) detector.detect(image);
            result.milliseconds = median_milliseconds([&] { detector.detect(image); }, 200, 1.5);
            set_floor(result, "arithmetic", passes * inference_floor(bench, input));
          }};
}

void add_detector(std::vector<BenchCase>& cases) {
  for (const int side : {320, 640, 1280})
    cases.push_back(detector_case("detector", fmt::format("{} px", side), {side, side}, {.input_size = {{side, side}}},
                                  {side, side}));
  const cv::Size square{640, 640};
  cases.push_back(detector_case("detector", "1920x1080 at 640 px", {1920, 1080}, {.input_size = square}, {640, 384}));
  cases.push_back(
      detector_case("detector", "640 px, every cell passes", square, {.confidence = 0, .input_size = square}, square));
  cases.push_back(
      detector_case("tile", "2 megapixels", {1664, 1152}, {.input_size = square, .tile = 640}, square, 3 * 2));
  cases.push_back(
      detector_case("tile", "24 megapixels", {6000, 4000}, {.input_size = square, .tile = 640}, square, 12 * 8));
}

std::vector<fs::path> images_of(BenchInputs& bench, const Words& splits) {
  std::vector<fs::path> files;
  for (const std::string& split : splits)
    for (const dataset::Sample& sample : bench.dataset().splits.at(split)) files.push_back(sample.image);
  return files;
}

/// A whole command over the validation images, start-up included.
BenchCase scoring_case(const char* group, const char* name, const std::optional<std::string>& out) {
  return {group, name, "image", [=](BenchInputs& bench, BenchResult& result) {
            const std::vector<fs::path> images = images_of(bench, {"val"});
            Words words{"val", "--data", bench.data()};
            if (result.group == "files") {
              words = {"predict"};
              words.insert(words.end(), images.begin(), images.end());
            }
            words.insert(words.end(), {"--weights", bench.weights()});
            result.milliseconds = bench.milliseconds_of(bench.on_runtime(words), out) / images.size();
            set_floor(result, "arithmetic", inference_floor(bench));
          }};
}

/// A whole command whose floor is that of starting the program.
BenchCase command_case(const char* group, const char* name, const std::function<Words(BenchInputs&)>& words,
                       const std::optional<std::string>& out = {}) {
  return {group, name, "call", [=](BenchInputs& bench, BenchResult& result) {
            result.milliseconds = bench.milliseconds_of(words(bench), out);
            set_floor(result, "start-up", start_up_milliseconds(bench));
          }};
}

/// The data as a COCO file beside its images.
Words conversion(BenchInputs& bench) {
  const fs::path scored = bench.new_path();
  bench.run(
      {"val", "--data", bench.data(), "--split", "train", "--detections", bench.write(".json", "[]"), "--out", scored});
  return {"data", "convert", scored / "labels.json", "--images", images_of(bench, {"train"})[0].parent_path()};
}

void add_data(std::vector<BenchCase>& cases) {
  for (const std::string command : {"check", "split", "augment", "convert"}) {
    cases.push_back({"data", command, "image", [command](BenchInputs& bench, BenchResult& result) {
                       const auto images =
                           images_of(bench, command == "convert" ? Words{"train"} : Words{"train", "val"});
                       const Words words =
                           command == "convert" ? conversion(bench) : Words{"data", command, bench.data()};
                       result.milliseconds = bench.milliseconds_of(words, "") / images.size();
                       set_floor(result, "decoding", BenchInputs::decoding_milliseconds(images) / images.size());
                     }});
  }
  cases.push_back({"data", "synth", "image", [](BenchInputs& bench, BenchResult& result) {
                     result.milliseconds =
                         bench.milliseconds_of({"data", "synth", "--images", "40", "--imgsz", "640"}, "") / 40;
                   }});
}

Words report_of_grid(BenchInputs& bench) {
  const fs::path folder = bench.new_path();
  bench.run(bench.on_runtime({"sweep", "wed-grid", "--data", bench.repeated_set(2, 5), "--epochs", "1", "--imgsz", "64",
                              "--seeds", "0,1", "--set", "model.width=0.125", "--out", folder}));
  return {"report", folder};
}

std::vector<BenchCase> all_cases() {
  std::vector<BenchCase> cases;
  add_training(cases);
  add_detector(cases);
  cases.push_back(scoring_case("val", "scores", {}));
  cases.push_back(scoring_case("val", "with its page and COCO files", ""));
  cases.push_back(scoring_case("files", "predict", {}));
  cases.push_back(scoring_case("files", "predict, saving everything", ""));
  for (const char* format : {"onnx", "safetensors", "int8"}) {
    const auto words = [format](BenchInputs& bench) {
      Words all{"export", "--weights", bench.weights(), "--format", format};
      if (all.back() == "int8") all.insert(all.end(), {"--data", bench.data()});
      return all;
    };
    cases.push_back(command_case("export", format, words, ".model"));
  }
  add_data(cases);
  cases.push_back({"locate", "30 boxes; the peer is SGBM", "pair", [](BenchInputs& bench, BenchResult& result) {
                     const Json times = bench.run({"bench", "locate"})["wall"];
                     result.milliseconds = times["locate_ms"];
                     result.peer_milliseconds = times["sgbm_ms"].get<double>();
                   }});
  cases.push_back(command_case("report", "16 rows", report_of_grid));
  const auto on_one_image = [](const char* command) {
    return [command](BenchInputs& bench) {
      return bench.on_runtime({command, "--weights", bench.weights(), images_of(bench, {"val"})[0]});
    };
  };
  cases.push_back(command_case("start-up", "predict one image", on_one_image("predict")));
  cases.push_back(command_case("start-up", "explain one image", on_one_image("explain"), ""));
  return cases;
}

}  // namespace

std::vector<std::string> bench_groups() {
  std::vector<std::string> groups;
  for (const BenchCase& one : all_cases())
    if (std::ranges::count(groups, one.group) == 0) groups.push_back(one.group);
  return groups;
}

std::string run_bench(const BenchOptions& options, const std::function<void(const BenchResult&)>& report) {
  for (const std::string& group : options.groups)
    if (std::ranges::count(bench_groups(), group) == 0)
      reject("there is no group '{}'; they are {}", printable(group), fmt::join(bench_groups(), ", "));
  std::vector<BenchCase> cases = all_cases();
  std::erase_if(cases, [&](const BenchCase& one) {
    return (!options.groups.empty() && std::ranges::count(options.groups, one.group) == 0) ||
           one.name.find(options.only) == std::string::npos;
  });
  if (cases.empty()) reject("no case has '{}' in its name", printable(options.only));

  BenchInputs bench(options);
  for (const BenchCase& one : cases) {
    BenchResult result{one.group, one.name, one.unit};
    try {
      one.measure(bench, result);
    } catch (const InputError&) {
      throw;
    } catch (const std::exception& error) {  // such as a model too large for the device
      result.error = error.what();
    }
    report(result);
  }
  return bench.describe();
}

}  // namespace floret::bench
