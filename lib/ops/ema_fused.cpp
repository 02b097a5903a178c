#include "ops/ema_fused.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "kernels/ema.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

/// What the forward pass finds and the backward pass needs. The small tensors are packed fp32, […, channels].
struct EmaState {
  enum Part {
    x,
    local,
    gate_weight,
    norm_weight,
    norm_bias,
    row_means,
    column_means,
    row_gates,
    column_gates,
    mean,
    inverse_deviation,
    norm_share,
    local_share,
    gated_share,
    constant,
    parts
  };
  std::vector<Tensor> of;

  double pixels() const { return static_cast<double>(of[x].size(2) * of[x].size(3)); }
  Tensor by_group(const Tensor& values) const { return values.reshape({-1, of[norm_bias].size(0)}); }
  Tensor by_channel(const Tensor& values) const { return values.reshape({-1, of[x].size(1)}); }
  kernels::ChannelTable table(Part part) const { return table_of(by_channel(of[part])); }

  template <class T>
  kernels::EmaCentred<T> centred() const {
    return {map_of<T>(of[x]), table(row_gates), table(column_gates), table(mean)};
  }

  template <class T, bool backward>
  void mix(const Tensor& y, kernels::Map<T> dy, kernels::Map<T> dt) const {
    const int group = of[norm_bias].size(0);
    const kernels::EmaMix<T, backward> terms{
        centred<T>(),       map_of<T>(of[local]), map_of<T>(y),        dy,   dt, table(local_share),
        table(gated_share), table(constant),      shape_of(y.sizes()), group};
    const std::int64_t rows = y.size(0) * y.size(2);
    const std::int64_t row_length = y.size(3) * y.size(1);
    constexpr int lanes = kernels::EmaMixVector<T, backward>::lanes;
    if (takes_runs(y) && (group % kernels::run_length == 0 || kernels::run_length % group == 0))
      launch_on_gpu(y.device(), y.numel() / std::max(group, kernels::run_length),
                    kernels::EmaMixGroup<T, backward, kernels::Run>{terms});
    else if (y.is_cpu() && y.size(1) % lanes == 0 && lanes % group == 0)
      launch_on_cpu(rows, row_length / lanes, kernels::EmaMixVector<T, backward>{terms});
    else
      launch(y.device(), rows, row_length / group, kernels::EmaMixGroup<T, backward, kernels::Element>{terms});
  }

  /// One term of some visits' sums, as rows of one group.
  Tensor term_of(const Tensor& sums, int term) const { return by_group(sums.select(1, term)); }

  template <class T>
  Tensor forward(const Tensor& gate_bias) {
    const kernels::EmaInputSums<T> inputs{map_of<T>(of[x]), map_of<T>(of[local])};
    const Tensor rows = sum_visits(of[x], inputs, SumBy::row);
    const Tensor columns = sum_visits(of[x], inputs, SumBy::column);
    of[row_means] = by_group(rows.select(1, 0) / of[x].size(3));
    of[column_means] = by_group(columns.select(1, 0) / of[x].size(2));
    of[row_gates] = at::linear(of[row_means], of[gate_weight].flatten(1), gate_bias).sigmoid_();
    of[column_gates] = at::linear(of[column_means], of[gate_weight].flatten(1), gate_bias).sigmoid_();
    const Tensor local_sums = rows.select(1, 1).unflatten(0, {of[x].size(0), -1}).sum(1);
    of[norm_share] = (by_group(local_sums) / pixels()).softmax(1);

    // Moments are taken about a guess at the mean, so that a large mean does not cancel the variance.
    const auto over_image = [&](const Tensor& lines) {
      return by_group(lines.view({of[x].size(0), -1, of[x].size(1)}).mean(1));
    };
    of[mean] = over_image(of[row_means] * of[row_gates]) * over_image(of[column_gates]);
    const Tensor moments = sum_visits(of[x], centred<T>(), SumBy::image);
    const Tensor offset = term_of(moments, 0) / pixels();
    of[mean] += offset;
    of[inverse_deviation] = ((term_of(moments, 1) / pixels() - offset.square()).clamp_min(0) + plan::ema_eps).rsqrt();
    of[local_share] = of[norm_bias].softmax(0).repeat(of[x].size(1) / of[norm_bias].size(0));
    of[gated_share] = of[norm_share] * of[norm_weight] * of[inverse_deviation];
    of[constant] = of[norm_share] * of[norm_bias];
    Tensor y = empty_map_like(of[x]);
    mix<T, false>(y, {}, {});
    return y;
  }

  /// With respect to x, local, and the weights in the order of EmaWeights.
  template <class T>
  std::vector<Tensor> backward(const Tensor& dy) const {
    const Tensor direct = empty_map_like(dy);
    const Tensor dt = empty_map_like(dy);
    const Tensor dx = empty_map_like(dy);
    const Tensor d_local = empty_map_like(dy);
    mix<T, true>(direct, map_of<T>(dy), map_of<T>(dt));
    const Tensor sums =
        sum_visits(dy, kernels::EmaShareGradients<T>{centred<T>(), map_of<T>(of[local]), map_of<T>(dt)}, SumBy::image);
    const Tensor d_standardised = term_of(sums, 1) * of[inverse_deviation];
    const Tensor d_constant = term_of(sums, 2);
    const Tensor d_local_mean =
        at::_softmax_backward_data(d_standardised * of[norm_weight] + d_constant * of[norm_bias], of[norm_share], 1,
                                   at::kFloat) /
        pixels();
    const Tensor d_norm_bias =
        (d_constant * of[norm_share]).sum(0) +
        at::_softmax_backward_data(term_of(sums, 0).sum(0), of[norm_bias].softmax(0), 0, at::kFloat);

    const Tensor through_mean = d_constant / pixels();
    const Tensor through_variance = d_standardised * of[inverse_deviation] / pixels();
    const kernels::EmaGateGradient<T> gated{centred<T>(), map_of<T>(dt), table(gated_share),
                                            table_of(by_channel(through_mean)), table_of(by_channel(through_variance))};
    const Tensor d_rows = term_of(sum_visits(dy, gated, SumBy::row), 0) * (1 - of[row_gates]);
    const Tensor d_columns = term_of(sum_visits(dy, gated, SumBy::column), 0) * (1 - of[column_gates]);
    const Tensor through_rows = d_rows.mm(of[gate_weight].flatten(1)) / dy.size(3);
    const Tensor through_columns = d_columns.mm(of[gate_weight].flatten(1)) / dy.size(2);
    visit_elements(
        dy, kernels::EmaInputGradients<T>{gated, map_of<T>(direct), map_of<T>(dx), map_of<T>(d_local),
                                          table_of(by_channel(through_rows)), table_of(by_channel(through_columns)),
                                          table(local_share), table_of(by_channel(d_local_mean))});
    const Tensor d_gate_weight = d_rows.t().mm(of[row_means]) + d_columns.t().mm(of[column_means]);
    return {dx,
            d_local,
            d_gate_weight.view_as(of[gate_weight]),
            d_rows.sum(0) + d_columns.sum(0),
            (d_standardised * of[norm_share]).sum(0),
            d_norm_bias};
  }
};

struct FusedEma : torch::autograd::Function<FusedEma> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& local, const Tensor& gate_weight,
                        const Tensor& gate_bias, const Tensor& norm_weight, const Tensor& norm_bias) {
    EmaState state{{x, local, gate_weight, norm_weight, norm_bias}};
    state.of.resize(EmaState::parts);
    Tensor y;
    with_element_type(x, [&]<class T>(T) { y = state.forward<T>(gate_bias); });
    context->save_for_backward(state.of);
    return y;
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const EmaState state{context->get_saved_variables()};
    std::vector<Tensor> gradients;
    with_element_type(incoming[0], [&]<class T>(T) { gradients = state.backward<T>(with_pixel_pitch(incoming[0])); });
    return gradients;
  }
};

}  // namespace

Tensor ema_fused(const Tensor& x, const Tensor& local, const EmaWeights& weights) {
  return FusedEma::apply(with_pixel_pitch(x), with_pixel_pitch(local), weights.gate_weight, weights.gate_bias,
                         weights.norm_weight, weights.norm_bias);
}

}  // namespace floret::ops
