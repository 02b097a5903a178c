#include "device/runtime.hpp"

#include <ATen/Parallel.h>

#include <utility>

#include "core/error.hpp"
#include "core/instruction_set.hpp"
#include "device/cuda.hpp"
#include "runtime/runtime_settings.hpp"

namespace floret::device {
namespace {

thread_local Path current_path = Path::plain;

at::Device choose_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  const int gpus = cuda::device_count();
  if (name == "auto" && gpus == 0) return at::kCPU;
  if (!cuda::is_built()) reject("the device is {}, but this floret was built without CUDA", name);
  const int index = runtime::gpu_number(name).value_or(0);
  if (index >= gpus) reject("the device is {}, but CUDA finds {} GPUs", name, gpus);
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

at::ScalarType fastest_type(at::Device device, Use use) {
  if (device.is_cuda()) return use == Use::training && cuda::has_bf16(device) ? at::kBFloat16 : at::kHalf;
  return has_bf16(instruction_set()) ? at::kBFloat16 : at::kFloat;
}

}  // namespace

std::string format_name(at::ScalarType type) {
  if (type == at::kFloat) return "fp32";
  return type == at::kHalf ? "fp16" : "bf16";
}

std::string Runtime::describe() const {
  const bool is_plain = path == Path::plain;
  const char* path_name = is_plain ? "plain" : "tuned";
  if (device.is_cpu()) return runtime::describe_cpu(format_name(type), path_name, at::get_num_threads());
  const std::string text = fmt::format("{}, {}, {} path", device.str(), format_name(type), path_name);
  if (is_plain) return graphs ? text + " as a graph" : text;
  return graphs ? text : text + " without graphs";
}

Runtime choose_runtime(const RuntimeOptions& options, Use use) {
  RuntimeOptions checked = options;
  SettingTable table;
  checked.declare(table);
  table.check();

  const at::Device device = choose_device(options.device);
  const std::map<std::string, at::ScalarType> types{
      {"auto", fastest_type(device, use)}, {"fp32", at::kFloat}, {"bf16", at::kBFloat16}, {"fp16", at::kHalf}};
  const bool tuned = options.path == "auto" || options.path == "tuned";
  const bool plain_graph = options.path == "plain" && use == Use::training;
  if (options.threads) at::set_num_threads(*options.threads);
  return {.device = device,
          .type = types.at(options.precision),
          .path = tuned ? Path::tuned : Path::plain,
          .graphs = device.is_cuda() && (tuned || plain_graph),
          .on_trial = device.is_cuda() && options.path == "auto"};
}

PathScope::PathScope(Path path) : outer_(std::exchange(current_path, path)) {}

PathScope::~PathScope() { current_path = outer_; }

Path PathScope::current() { return current_path; }

ExactGradientScope::ExactGradientScope()
    : deterministic_(at::globalContext().deterministicCuDNN()),
      benchmark_(at::globalContext().benchmarkCuDNN()),
      tf32_(at::globalContext().allowTF32CuDNN(at::Float32Op::CONV)) {
  at::globalContext().setDeterministicCuDNN(true);
  at::globalContext().setBenchmarkCuDNN(false);
  at::globalContext().setAllowTF32CuDNN(false);
}

ExactGradientScope::~ExactGradientScope() {
  at::globalContext().setDeterministicCuDNN(deterministic_);
  at::globalContext().setBenchmarkCuDNN(benchmark_);
  at::globalContext().setAllowTF32CuDNN(tf32_);
}

}  // namespace floret::device

namespace floret {

void RuntimeOptions::declare(SettingTable& table) { runtime::declare_runtime(table, device, precision, path, threads); }

}  // namespace floret
