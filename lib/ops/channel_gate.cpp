#include "ops/channel_gate.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/channel_gate.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

struct FusedGate : torch::autograd::Function<FusedGate> {
  using Context = torch::autograd::AutogradContext;

  static std::vector<Tensor> forward(Context* context, const Tensor& x, const Tensor& gates) {
    const Tensor y = empty_map_like(x);
    const Tensor summary = at::empty({x.size(0), x.size(2), x.size(3), 2}, x.options());
    const Tensor greatest_at = at::empty(summary.numel() / 2, x.options().dtype(at::kInt));
    with_element_type(x, [&]<class T>(T) {
      const auto kernel = [&]<class At>(At) {
        return kernels::GateAndSummarise<T, At>{map_of<T>(x),
                                                map_of<T>(y),
                                                table_of(gates),
                                                elements<T>(summary),
                                                elements<int>(greatest_at),
                                                int(x.size(2) * x.size(3))};
      };
      if (takes_runs(x))
        launch_on_gpu(x.device(), greatest_at.numel(), kernel(kernels::Run{}));
      else
        launch(x.device(), x.size(0) * x.size(2), x.size(3), kernel(kernels::Element{}));
    });
    context->save_for_backward({x, gates, greatest_at});
    return {y, summary};
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor dy = with_pixel_pitch(incoming[0]);
    const Tensor d_summary = incoming[1].contiguous();
    Tensor dx = empty_map_like(x);
    Tensor sums;
    with_element_type(x, [&]<class T>(T) {
      const kernels::GateGradient<T> gradient{map_of<T>(x),       map_of<T>(dy),          map_of<T>(dx),
                                              table_of(saved[1]), elements<T>(d_summary), elements<int>(saved[2])};
      sums = sum_visits(x, gradient, SumBy::image);
    });
    return {dx, sums.squeeze(1)};
  }
};

}  // namespace

std::array<Tensor, 2> gate_and_summarise(const Tensor& x, const Tensor& gates) {
  if (takes_kernels(x)) {
    const std::vector<Tensor> results =
        FusedGate::apply(with_pixel_pitch(x), gates.flatten(1).to(at::kFloat).contiguous());
    return {results[0], from_nhwc(results[1])};
  }
  const Tensor y = x * gates;
  return {y, concat({y.amax(1, true), y.mean(1, true)})};
}

}  // namespace floret::ops
