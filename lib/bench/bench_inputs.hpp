#pragma once

#include "bench/bench.hpp"
#include "core/json.hpp"
#include "core/temporary_folder.hpp"
#include "dataset/dataset.hpp"
#include "device/runtime.hpp"

namespace floret::bench {

/// The inputs and the ceilings that the cases share. Each is made when it is first needed.
class BenchInputs {
 public:
  using Words = std::vector<std::string>;

  explicit BenchInputs(BenchOptions options);

  const BenchOptions& options() const { return options_; }
  bool is_on_gpu() const { return runtime_.device.is_cuda(); }
  std::string describe();

  const fs::path& data();
  const dataset::Dataset& dataset();
  const fs::path& weights();
  /// A set of `images` training images, which repeat the data's, with `boxes` random labels each.
  fs::path repeated_set(int images, int boxes);
  /// The data's images side by side.
  cv::Mat collage(cv::Size size);
  fs::path write(const std::string& extension, std::string_view bytes) {
    return folder_.write(new_path(extension), bytes);
  }
  /// One that nothing uses yet.
  fs::path new_path(const std::string& extension = "");

  /// Runs floret, and returns its JSON. Throws if it fails.
  Json run(Words words) const;
  /// Adds the device, the precision and the rest of the runtime.
  Words on_runtime(Words words) const;
  /// The median of a few runs, or one long one. Each gets a new --out path, if `extension` is given.
  double milliseconds_of(const Words& words, std::optional<std::string> extension = {});

  /// That many GFLOP at the speed of a large matrix product.
  double arithmetic_milliseconds(double gflop);
  /// To decode those files on all cores.
  static double decoding_milliseconds(const std::vector<fs::path>& files);

 private:
  BenchOptions options_;
  device::Runtime runtime_;
  TemporaryFolder folder_;
  std::optional<dataset::Dataset> dataset_;
  double ceiling_gflops_ = 0;
  int paths_ = 0;
};

/// The median of `most` calls, or of as many as start within `seconds`.
double median_milliseconds(const std::function<void()>& work, int most, double seconds);

}  // namespace floret::bench
