#include "bench/bench_inputs.hpp"

#include <fstream>

#include "core/log.hpp"
#include "core/parallel.hpp"
#include "core/process.hpp"
#include "core/random.hpp"
#include "image/image.hpp"
#include "metrics/statistics.hpp"
#include "synth/photos.hpp"

namespace floret::bench {

double median_milliseconds(const std::function<void()>& work, int most, double seconds) {
  std::vector<double> times;
  for (const Stopwatch all; std::ssize(times) < most && all.seconds() < seconds;) {
    const Stopwatch one;
    work();
    times.push_back(1e3 * one.seconds());
  }
  return metrics::median(times);
}

BenchInputs::BenchInputs(BenchOptions options)
    : options_(std::move(options)), runtime_(device::choose_runtime(options_.runtime, device::Use::training)) {}

std::string BenchInputs::describe() {
  return fmt::format("{}; matrix products reach {:.0f} GFLOP/s", runtime_.describe(), 1e3 / arithmetic_milliseconds(1));
}

const fs::path& BenchInputs::data() {
  if (options_.data.empty()) {
    options_.data = new_path();
    synth::write_synthetic_dataset(options_.data, {.images = 160, .size = {640, 640}});
  }
  return options_.data;
}

const dataset::Dataset& BenchInputs::dataset() {
  if (!dataset_) dataset_ = dataset::read_dataset(data(), {"train", "val"});
  return *dataset_;
}

const fs::path& BenchInputs::weights() {
  if (!options_.weights.empty()) return options_.weights;
  log_info("Training a model to time, since an untrained one finds nothing and would flatter the figures");
  const Json trained = run(on_runtime({"train", "--data", data(), "--model", "yolov8n", "--recipe", "field", "--batch",
                                       "4", "--epochs", "6", "--set", "train.val_every=6", "--out", new_path()}));
  options_.weights = trained["weights"].get<std::string>();
  return options_.weights;
}

fs::path BenchInputs::repeated_set(int images, int boxes) {
  fs::path set = new_path();
  Random random{0};
  for (const auto& [split, samples] : dataset().splits) {
    fs::create_directories(set / "images" / split);
    fs::create_directories(set / "labels" / split);
    for (int i = 0; i < (split == "train" ? images : 1); ++i) {
      const fs::path& image = samples[i % samples.size()].image;
      fs::copy_file(image, set / "images" / split / (std::to_string(i) + image.extension().string()));
      std::ofstream labels(set / "labels" / split / fmt::format("{}.txt", i));
      for (int box = 0; box < boxes; ++box)
        labels << fmt::format("{} {:.4f} {:.4f} {:.4f} {:.4f}\n", box % 2, random.uniform(0.05, 0.95),
                              random.uniform(0.05, 0.95), random.uniform(0.02, 0.06), random.uniform(0.02, 0.06));
    }
  }
  write_file(set / "data.yaml", "train: images/train\nval: images/val\nnames: [a, b]\n");
  return set;
}

cv::Mat BenchInputs::collage(cv::Size size) {
  const std::vector<dataset::Sample>& samples = dataset().splits.at("val");
  cv::Mat whole(size, CV_8UC3, cv::Scalar::all(114));
  cv::Point corner;
  for (std::size_t i = 0; corner.y < size.height; ++i) {
    const cv::Mat image = image::read_image(samples[i % samples.size()].image);
    const cv::Rect place = cv::Rect(corner, image.size()) & cv::Rect({}, size);
    image({{}, place.size()}).copyTo(whole(place));
    corner = place.br().x < size.width ? cv::Point{place.br().x, corner.y} : cv::Point{0, place.br().y};
  }
  return whole;
}

fs::path BenchInputs::new_path(const std::string& extension) {
  ++paths_;
  return folder_ / (std::to_string(paths_) + extension);
}

Json BenchInputs::run(Words words) const {
  words.insert(words.begin(), options_.program);
  words.emplace_back("--json");
  const Outcome outcome = run_program(words);
  if (outcome.status != 0)
    throw std::runtime_error(
        fmt::format("status {}: {}", outcome.status,
                    outcome.err.substr(std::min(outcome.err.rfind("floret: "), outcome.err.size()))));
  return parse_json(outcome.out.substr(0, outcome.out.find('\n')), "its output");
}

BenchInputs::Words BenchInputs::on_runtime(Words words) const {
  const auto& [device, precision, path, threads] = options_.runtime;
  words.insert(words.end(), {"--device", device, "--precision", precision, "--set", "runtime.path=" + path});
  if (threads) words.insert(words.end(), {"--set", fmt::format("runtime.threads={}", *threads)});
  return words;
}

double BenchInputs::milliseconds_of(const Words& words, std::optional<std::string> extension) {
  const auto once = [&] {
    Words all = words;
    if (extension) all.insert(all.end(), {"--out", new_path(*extension)});
    run(all);
  };
  return median_milliseconds(once, 5, 2);
}

double BenchInputs::arithmetic_milliseconds(double gflop) {
  if (ceiling_gflops_ == 0) {
    const std::int64_t side = is_on_gpu() ? 8192 : 1536;
    const Tensor factor = at::randn({side, side}).to(runtime_.device, runtime_.type);
    for (int round = 0; round < 8; ++round) {
      const Stopwatch stopwatch;
      factor.mm(factor)[0][0].item();
      ceiling_gflops_ = std::max(ceiling_gflops_, 2e-9 * side * side * side / stopwatch.seconds());
    }
  }
  return 1e3 * gflop / ceiling_gflops_;
}

double BenchInputs::decoding_milliseconds(const std::vector<fs::path>& files) {
  return median_milliseconds([&] { parallel_for(files.size(), [&](std::size_t i) { image::read_image(files[i]); }); },
                             3, 1);
}

}  // namespace floret::bench
