#include <fmt/format.h>

#include "apps/floret/commands.hpp"
#include "apps/floret/network_options.hpp"
#include "runtime/detector/latency.hpp"
#include "runtime/detector_settings.hpp"

namespace floret::cli {
namespace {

const Shorthands bench_predict_shorthands = with_runtime({{imgsz_option, "predict.imgsz"}});

int run_bench_predict(const Arguments& arguments) {
  DetectorOptions options;
  assign_all(runtime::settings_of(options), arguments, bench_predict_shorthands);
  const auto [runtime, first, median, p99, growth] = runtime::measure_latency(
      arguments.text("weights"), options, arguments.text("data"), arguments.integer("frames", 256));
  print_result(
      arguments,
      {{"runtime", runtime},
       {"image_to_boxes_ms", median},
       {"p99_ms", p99},
       {"first_result_ms", first},
       {"memory_growth_mb", growth}},
      fmt::format(
          "{}\nimage to boxes: median {:.2f} ms, 99th percentile {:.2f} ms\nweights to first result: {:.0f} ms\n"
          "memory growth: {:.1f} MB\n",
          runtime, median, p99, first, growth));
  return 0;
}

}  // namespace

Command bench_predict_command() {
  return {"bench predict", "time the detector at batch 1", "",
          options_with({weights_option, data_option, {"frames", "N", "calls to time; by default 256"}},
                       bench_predict_shorthands),
          run_bench_predict};
}

}  // namespace floret::cli
