#include "ops/cpu_conv.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/recorded_plan.hpp"
#include "ops/visits.hpp"
#include "runtime/cpu/conv.hpp"
#include "runtime/cpu/weight_gradient.hpp"

namespace floret::ops {
namespace {

namespace cpu = runtime::cpu;

const cpu::KernelTable& cpu_kernels() {
  static const cpu::KernelTable table = kernels::cpu::kernel_table(instruction_set());
  return table;
}

/// Which of floret's kernels beat LibTorch's for a convolution.
enum class ConvKernels { none, winograd, pointwise, weight_gradient };

ConvKernels kernels_for(const Tensor& weight, const plan::ConvGeometry& geometry) {
  const int lanes = cpu_kernels().lanes;
  if (!geometry.is_dense() || weight.size(0) % lanes != 0) return ConvKernels::none;
  const bool keeps_size =
      geometry.stride == 1 && weight.size(2) == 2 * geometry.padding + 1 && weight.size(1) % lanes == 0;
  if (keeps_size && weight.size(2) == 3) return ConvKernels::winograd;
  // The others save no arithmetic, and are known to win only against oneDNN's kernels for AVX2.
  if (instruction_set() != InstructionSet::avx2 && instruction_set() != InstructionSet::avx_vnni)
    return ConvKernels::none;
  return keeps_size && weight.size(2) == 1 ? ConvKernels::pointwise : ConvKernels::weight_gradient;
}

/// The first image of a map that has a pixel pitch.
cpu::MapView first_image_of(const Tensor& map) {
  const kernels::Map<float> pixels = map_of<float>(map);
  return {reinterpret_cast<std::byte*>(pixels.data),
          cpu::Storage::fp32,
          int(map.size(2)),
          int(map.size(3)),
          int(map.size(1)),
          int(pixels.pitch * sizeof(float))};
}

/// By a 3×3 or a 1×1 kernel.
Tensor conv_keeping_size(const Tensor& x, const Tensor& weight) {
  Tensor y = empty_map({x.size(0), weight.size(0), x.size(2), x.size(3)}, x.options());
  cpu::Conv conv{.weight = as_array(weight), .inputs = {first_image_of(x)}, .output = first_image_of(y)};
  cpu::WeightCache unshared;
  cpu::Layer layer;
  if (conv.kernel() == 3) {
    conv.images = static_cast<int>(x.size(0));
    layer = cpu::make_winograd_conv(cpu_kernels(), conv, unshared, cpu::Operands::fp32);
  } else {  // to which a batch is one tall map
    conv.output.height *= x.size(0);
    conv.inputs[0].height = conv.output.height;
    layer = cpu::make_direct_conv(cpu_kernels(), conv, unshared);
  }
  cpu::Team team(at::get_num_threads(), layer.scratch_bytes);
  layer.run(team);
  return y;
}

struct CpuConvolution : torch::autograd::Function<CpuConvolution> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, int stride, int padding) {
    context->save_for_backward({x, weight});
    context->saved_data["stride"] = stride;
    context->saved_data["padding"] = padding;
    if (kernels_for(weight, {stride, padding}) != ConvKernels::weight_gradient) return conv_keeping_size(x, weight);
    return uncounted_conv(x, weight, {}, {stride, padding});
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& weight = saved[1];
    const Tensor dy = with_pixel_pitch(incoming[0]);
    const auto stride = static_cast<int>(context->saved_data["stride"].toInt());
    const auto padding = static_cast<int>(context->saved_data["padding"].toInt());
    const ConvKernels kind = kernels_for(weight, {stride, padding});

    std::vector<Tensor> gradients(4);
    if (context->needs_input_grad(0) && kind == ConvKernels::weight_gradient)
      gradients[0] = std::get<0>(at::convolution_backward(dy, x, weight, std::nullopt, {stride, stride},
                                                          {padding, padding}, {1, 1},
                                                          /*transposed=*/false, {0, 0}, 1, {true, false, false}));
    else if (context->needs_input_grad(0))
      gradients[0] = conv_keeping_size(dy, weight.transpose(0, 1).flip({2, 3}));
    if (context->needs_input_grad(1)) {
      gradients[1] = empty_map_like(weight);
      const auto sum_gradient =
          kind == ConvKernels::winograd ? cpu::winograd_weight_gradient : cpu::direct_weight_gradient;
      sum_gradient(cpu_kernels(), {first_image_of(x),
                                   first_image_of(dy),
                                   int(x.size(0)),
                                   int(weight.size(2)),
                                   {stride, padding},
                                   at::get_num_threads(),
                                   elements<float>(gradients[1])});
    }
    return gradients;
  }
};

}  // namespace

Tensor conv_on_cpu_kernels(const Tensor& x, const Tensor& weight, const plan::ConvGeometry& geometry) {
  if (!x.is_cpu() || x.scalar_type() != at::kFloat || device::PathScope::current() != device::Path::tuned) return {};
  if (x.size(1) != weight.size(1) || kernels_for(weight, geometry) == ConvKernels::none) return {};
  return CpuConvolution::apply(with_pixel_pitch(x), weight, geometry.stride, geometry.padding);
}

}  // namespace floret::ops
