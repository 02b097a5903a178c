#include "ops/cpu_conv.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/recorded_plan.hpp"
#include "ops/visits.hpp"
#include "runtime/cpu/conv.hpp"
#include "runtime/cpu/winograd_gradient.hpp"

namespace floret::ops {
namespace {

namespace cpu = runtime::cpu;

const cpu::KernelTable& cpu_kernels() {
  static const cpu::KernelTable table = kernels::cpu::kernel_table(instruction_set());
  return table;
}

/// The first image of a map that has a pixel pitch.
cpu::MapView first_image_of(const Tensor& map) {
  const kernels::Map<float> pixels = map_of<float>(map);
  return {reinterpret_cast<std::byte*>(pixels.data), cpu::Storage::fp32, int(map.size(2)), int(map.size(3)), int(map.size(1)),
          int(pixels.pitch * sizeof(float))};
}

Tensor winograd_conv(const Tensor& x, const Tensor& weight) {
  Tensor y = empty_map({x.size(0), weight.size(0), x.size(2), x.size(3)}, x.options());
  const cpu::Conv conv{.weight = as_array(weight),
                       .inputs = {first_image_of(x)},
                       .output = first_image_of(y),
                       .images = static_cast<int>(x.size(0))};
  cpu::WeightCache unshared;
  const cpu::Layer layer = cpu::make_winograd_conv(cpu_kernels(), conv, unshared, cpu::Operands::fp32);
  cpu::Team team(at::get_num_threads(), layer.scratch_bytes);
  layer.run(team);
  return y;
}

struct WinogradConvolution : torch::autograd::Function<WinogradConvolution> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& weight) {
    context->save_for_backward({x, weight});
    return winograd_conv(x, weight);
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& weight = saved[1];
    const Tensor dy = with_pixel_pitch(incoming[0]);
    std::vector<Tensor> gradients(2);
    if (context->needs_input_grad(0)) gradients[0] = winograd_conv(dy, weight.transpose(0, 1).flip({2, 3}));
    if (context->needs_input_grad(1)) {
      gradients[1] = empty_map_like(weight);
      cpu::winograd_weight_gradient(cpu_kernels(), first_image_of(x), first_image_of(dy), static_cast<int>(x.size(0)),
                                    at::get_num_threads(), elements<float>(gradients[1]));
    }
    return gradients;
  }
};

}  // namespace

Tensor conv_on_cpu_kernels(const Tensor& x, const Tensor& weight, const plan::ConvGeometry& geometry) {
  if (!x.is_cpu() || x.scalar_type() != at::kFloat || device::PathScope::current() != device::Path::tuned) return {};
  const bool keeps_size = weight.size(2) == 3 && geometry.stride == 1 && geometry.padding == 1 && geometry.is_dense();
  const bool has_whole_vectors = weight.size(0) % cpu_kernels().lanes == 0 && weight.size(1) % cpu_kernels().lanes == 0;
  if (!keeps_size || !has_whole_vectors || x.size(1) != weight.size(1)) return {};
  return WinogradConvolution::apply(with_pixel_pitch(x), weight);
}

}  // namespace floret::ops
