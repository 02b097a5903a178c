#include "ops/batch_norm.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/batch_norm.hpp"
#include "ops/recorder.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

float pixels_in(const Tensor& map) { return static_cast<float>(map.size(0) * map.size(2) * map.size(3)); }

Tensor normalise_silu(const Tensor& x, const Tensor& table, const Epilogue& epilogue) {
  Tensor y = epilogue.into.defined() ? epilogue.into.tensor_data() : empty_map_like(x);
  with_element_type(x, [&]<class T>(T) {
    if (epilogue.residual.defined())
      visit_elements(
          x, kernels::NormSilu<T, true>{map_of<T>(x), map_of<T>(epilogue.residual), map_of<T>(y), table_of(table)});
    else
      visit_elements(x, kernels::NormSilu<T, false>{map_of<T>(x), {}, map_of<T>(y), table_of(table)});
  });
  return y;
}

struct TrainingNormSilu : torch::autograd::Function<TrainingNormSilu> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const std::optional<Tensor>& residual, const BatchNormState* state, const Tensor* into) {
    const Tensor table = at::empty({kernels::norm_rows, x.size(1)}, weight.options());
    with_element_type(x, [&]<class T>(T) {
      const kernels::FinishNormMoments<T> finish{elements<T>(x),
                                                 table_of(table),
                                                 elements<float>(weight),
                                                 elements<float>(bias),
                                                 elements<float>(state->running_mean),
                                                 elements<float>(state->running_var),
                                                 pixels_in(x),
                                                 float(state->eps),
                                                 float(state->momentum)};
      sum_batch_then(x, kernels::NormMoments<T>{map_of<T>(x)}, finish);
    });
    context->save_for_backward({x, table});
    context->saved_data["adds"] = residual.has_value();
    return normalise_silu(x, table, {residual.value_or(Tensor()), *into});
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor dy = with_pixel_pitch(incoming[0]);
    const Tensor dx = empty_map_like(x);
    const Tensor totals = at::empty({kernels::KeepNormTotals::terms, x.size(1)}, saved[1].options());
    with_element_type(x, [&]<class T>(T) {
      const kernels::NormGradientSums<T> layer{map_of<T>(x), map_of<T>(dy), table_of(saved[1])};
      sum_batch_then(x, layer, kernels::KeepNormTotals{table_of(totals)});
      visit_elements(x, kernels::NormInputGradient<T>{layer, table_of(totals), 1 / pixels_in(x), map_of<T>(dx)});
    });
    return {dx, totals[1], totals[0], context->saved_data["adds"].toBool() ? dy : Tensor(), {}, {}};
  }
};

/// The scale and the shift that the running statistics give.
Tensor unfused_batch_norm(const Tensor& x, const BatchNormState& state, bool training, Activation activation) {
  if (Recorder* recorder = Recorder::current()) {
    const auto describe = [&] {
      const auto [scale, shift] = folded(state);
      return Operation{{.op = plan::Op::affine, .activation = activation}, {scale, shift}};
    };
    return recorder->record({x}, describe, [&] { return at::empty_like(x); });
  }
  const Tensor z = at::batch_norm(x, state.weight, state.bias, state.running_mean, state.running_var, training,
                                  state.momentum, state.eps, /*cudnn_enabled=*/true);
  return activate(z, activation);
}

}  // namespace

std::array<Tensor, 2> folded(const BatchNormState& state) {
  const Tensor scale = state.weight * (state.running_var + state.eps).rsqrt();
  return {scale, state.bias - state.running_mean * scale};
}

Tensor batch_norm(const Tensor& x, const BatchNormState& state, bool training, Activation activation,
                  const Epilogue& epilogue) {
  const bool adds = epilogue.residual.defined();
  if (activation == Activation::silu && takes_kernels(x)) {
    const Tensor residual = adds ? with_pixel_pitch(epilogue.residual) : Tensor();
    if (training)
      return TrainingNormSilu::apply(with_pixel_pitch(x), state.weight, state.bias,
                                     adds ? std::optional{residual} : std::nullopt, &state, &epilogue.into);
    if (!at::GradMode::is_enabled() || !(x.requires_grad() || state.weight.requires_grad()))
      return normalise_silu(with_pixel_pitch(x), at::stack(folded(state)), {residual, epilogue.into});
  }
  Tensor y = unfused_batch_norm(x, state, training, activation);
  if (adds) y = ops::add(y, epilogue.residual);
  if (epilogue.into.defined()) epilogue.into.tensor_data().copy_(y.detach());
  return y;
}

}  // namespace floret::ops
