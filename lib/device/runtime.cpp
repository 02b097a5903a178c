#include "device/runtime.hpp"

#include <ATen/Parallel.h>

#include <regex>
#include <utility>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "device/cuda.hpp"
#include "device/runtime_settings.hpp"

namespace floret::device {
namespace {

thread_local Path current_path = Path::plain;

constexpr const char* device_rule = "auto, cpu, cuda or cuda:N";

/// With "cuda:" before a bare number, which is how other YOLO tools name a GPU.
std::string spelled_out(const Json& device) {
  const std::string name = device.is_string() ? device.get<std::string>() : to_text(device);
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) ? "cuda:" + name : name;
}

bool is_device_name(const Json& value) {
  static const std::regex names("auto|cpu|cuda(:[0-9]{1,2})?");
  constexpr std::size_t longest_name = 7;
  const std::string name = spelled_out(value);
  return name.size() <= longest_name && std::regex_match(name, names);
}

at::Device choose_device(const std::string& name) {
  if (name == "cpu") return at::kCPU;
  const int gpus = cuda::device_count();
  if (name == "auto" && gpus == 0) return at::kCPU;
  if (!cuda::is_built()) reject("the device is {}, but this floret was built without CUDA", name);
  const int index = gpu_number(name).value_or(0);
  if (index >= gpus) reject("the device is {}, but CUDA finds {} GPUs", name, gpus);
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

at::ScalarType fastest_type(at::Device device, Use use) {
  if (device.is_cuda()) return use == Use::training && cuda::has_bf16(device) ? at::kBFloat16 : at::kHalf;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bf16")) return at::kBFloat16;
#endif
  return at::kFloat;
}

}  // namespace

void declare_runtime(SettingTable& table, std::string& device, std::string& precision, std::string& path,
                     std::optional<int>& threads) {
  table.add({"runtime.device", "auto takes the first GPU if there is one", device_rule,
             [&device] { return Json(device); }, is_device_name,
             [&device](const Json& value) { device = spelled_out(value); }});
  table.add("runtime.precision", precision, {"auto", "fp32", "bf16", "fp16"},
            "number format of activations; auto is the fastest that the device has");
  table.add(
      "runtime.path", path, {"auto", "tuned", "plain", "eager"},
      "floret's kernels, LibTorch alone, or that without CUDA graphs; auto is the fastest that the device passes");
  declare_threads(table, threads);
}

void declare_threads(SettingTable& table, std::optional<int>& threads) {
  table.add("runtime.threads", threads, {1, 1024}, "compute threads on the CPU; auto is one a core");
}

std::string format_name(at::ScalarType type) {
  if (type == at::kFloat) return "fp32";
  return type == at::kHalf ? "fp16" : "bf16";
}

std::string Runtime::describe() const {
  const bool is_plain = path == Path::plain;
  const std::string text =
      fmt::format("{}, {}, {} path", device.str(), format_name(type), is_plain ? "plain" : "tuned");
  if (device.is_cuda() && is_plain) return graphs ? text + " as a graph" : text;
  if (device.is_cuda()) return graphs ? text : text + " without graphs";
  const int threads = at::get_num_threads();
  return fmt::format("{}, {} thread{}", text, threads, threads == 1 ? "" : "s");
}

std::optional<int> gpu_number(const std::string& device) {
  if (!is_device_name(device)) reject("the device is '{}'; it must be {}", printable(device), device_rule);
  const std::string name = spelled_out(device);
  if (!name.starts_with("cuda")) return std::nullopt;
  return name == "cuda" ? 0 : std::stoi(name.substr(name.find(':') + 1));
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

void RuntimeOptions::declare(SettingTable& table) { device::declare_runtime(table, device, precision, path, threads); }

}  // namespace floret
