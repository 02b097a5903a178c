#include "core/error.hpp"
#include "runtime/cpu/executor.hpp"
#include "runtime/detector/opened_model.hpp"
#include "runtime/planned_weights.hpp"
#include "runtime/runtime_settings.hpp"
#include "runtime/weights_file.hpp"

namespace floret::runtime {
namespace {

cpu::ExecutorOptions executor_options(const DetectorOptions& options) {
  if (options.device != "auto" && options.device != "cpu")
    reject("the device is {}, but floret::edge and floret-edge run only on the CPU", options.device);
  if (options.path != "auto" && options.path != "tuned")
    reject("the {} path needs LibTorch, which floret::edge and floret-edge lack", options.path);
  const InstructionSet set = instruction_set();
  if (options.precision == "fp16" || (options.precision == "bf16" && !has_bf16(set)))
    reject("the precision is {}, which floret's kernels for {} lack; use auto or fp32", options.precision,
           name_of(set));
  return {.set = set,
          .float_type = has_bf16(set) && options.precision != "fp32" ? cpu::Storage::bf16 : cpu::Storage::fp32,
          .threads = options.threads.value_or(cpu::default_threads())};
}

class EdgeEngine : public Engine {
 public:
  EdgeEngine(plan::Model model, cpu::ExecutorOptions options)
      : model_(std::move(model)), options_(std::move(options)) {}

  std::string describe() const override {
    return describe_cpu(options_.float_type == cpu::Storage::bf16 ? "bf16" : "fp32", "tuned", options_.threads) +
           cpu::describe_kernels(options_.set, !options_.int8_ranges.empty());
  }

 private:
  std::vector<std::vector<Detection>> detect(std::span<const FittedImage> images, const NmsOptions& nms) override {
    const cv::Size size = images[0].fit.input;
    const auto make = [&] {
      plan::infer_shapes(model_, size.width, size.height);
      return cpu::make_executor(model_, options_, packed_weights_);
    };
    return backends_.find_or_make(size, make).detect(images, nms);
  }

  plan::Model model_;
  cpu::ExecutorOptions options_;
  cpu::WeightCache packed_weights_;
  BackendCache backends_;
};

}  // namespace

OpenedModel open_model(const fs::path& weights, const DetectorOptions& options) {
  cpu::ExecutorOptions chosen = executor_options(options);
  const std::string bytes = read_weights_file(weights);
  PlannedWeights contents =
      with_origin(weights.string(), [&] { return PlannedWeights::parse(bytes, weights.string()); });
  if (options.precision == "auto") chosen.int8_ranges = cpu::usable_int8_ranges(contents.int8_ranges, chosen.set);
  return {std::make_unique<EdgeEngine>(std::move(contents.model), std::move(chosen)), contents.names,
          contents.input_size, contents.confidence, *contents.iou};
}

}  // namespace floret::runtime
