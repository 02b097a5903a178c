#include "eval/cpu_backend.hpp"

#include <ATen/Parallel.h>

#include "eval/amx_conv.hpp"
#include "nn/network_plan.hpp"
#include "runtime/cpu/executor.hpp"

namespace floret::eval {
namespace {

namespace cpu = runtime::cpu;

/// [1, channels, height, width], sharing the memory of a map of floats.
Tensor map_as_tensor(const cpu::MapView& map) {
  const std::int64_t pitch = map.pitch / bytes_of(map.type);
  return at::from_blob(map.data, {1, map.channels, map.height, map.width},
                       {map.pixels() * pitch, 1, map.width * pitch, pitch},
                       map.type == cpu::Storage::bf16 ? at::kBFloat16 : at::kFloat);
}

cpu::MakeLayer through_libtorch(const ops::LibTorchCall& call) {
  return [call](std::span<const cpu::MapView> maps) {
    return cpu::Layer{[call, input = maps[0], output = maps[1]](cpu::Team& /*team*/) {
      map_as_tensor(output).copy_(call.run({map_as_tensor(input).contiguous(at::MemoryFormat::ChannelsLast)}));
    }};
  };
}

}  // namespace

bool has_cpu_backend(const device::Runtime& runtime) {
  const bool has_type = runtime.type == at::kFloat || (runtime.type == at::kBFloat16 && has_bf16(instruction_set()));
  return runtime.device.is_cpu() && runtime.path == device::Path::tuned && has_type;
}

std::unique_ptr<Backend> make_cpu_backend(ops::RecordedPlan plan, const nn::Head& head, at::ScalarType type,
                                          const nn::ActivationRanges& int8_ranges, cpu::WeightCache& cache) {
  const std::vector<ops::LibTorchCall> calls = std::move(plan.calls);
  cpu::ExecutorOptions options{
      .float_type = type == at::kBFloat16 ? cpu::Storage::bf16 : cpu::Storage::fp32,
      .threads = at::get_num_threads(),
      .int8_ranges = int8_ranges,
      .foreign_block = [&](const plan::Node& node) { return through_libtorch(calls[node.call]); }};
  if constexpr (has_onednn) {
    if (options.set == InstructionSet::avx512_amx && type == at::kBFloat16) options.other_conv = conv_through_onednn;
  }
  return cpu::make_executor(nn::model_for_executor(std::move(plan), head), options, cache);
}

}  // namespace floret::eval
