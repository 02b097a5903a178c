// On the CPU these two layers are bound by memory. Fused, they read the convolution's output twice in each direction
// and keep nothing else for the backward pass.

#include "ops/batch_norm.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/launch.hpp"
#include "ops/ops.hpp"
#include "ops/recorder.hpp"
#include "ops/sigmoid.hpp"

namespace floret::ops {
namespace {

inline float silu_slope(float z) {
  const float gate = sigmoid(z);
  return gate * (1 + z * (1 - gate));
}

/// Cuts a channels-last map into tiles of whole pixels. With per-channel values repeated to a tile's length, each pass
/// is one flat loop however few the channels are.
class Tiling {
 public:
  using Values = std::vector<float>;

  explicit Tiling(const Tensor& map)
      : channels_(map.size(1)), size_(map.numel()), length_(channels_ * std::max<std::int64_t>(1, 512 / channels_)) {}

  std::int64_t length() const { return length_; }
  double pixels() const { return static_cast<double>(size_) / channels_; }

  template <class OfChannel>
  Values repeated(const OfChannel& of_channel) const {
    Values values(length_);
    for (std::int64_t i = 0; i < length_; ++i) values[i] = i < channels_ ? of_channel(i) : values[i - channels_];
    return values;
  }

  /// Calls `pass(offset, count, first, second)` on each tile. Returns, by channel, the totals of what it added to the
  /// last two. The parts that threads share out are fixed, so the totals do not depend on their number.
  template <class Pass>
  std::vector<std::array<double, 2>> run(const Pass& pass) const {
    const std::int64_t tiles = (size_ + length_ - 1) / length_;
    const std::int64_t parts = std::clamp<std::int64_t>(tiles / 32, 1, 64);
    Values sums(2 * parts * length_);
    at::parallel_for(0, parts, 1, [&](std::int64_t begin, std::int64_t end) {
      vectorised([&] {
        for (std::int64_t part = begin; part < end; ++part) {
          float* first = &sums[2 * part * length_];
          for (std::int64_t tile = part * tiles / parts; tile < (part + 1) * tiles / parts; ++tile)
            pass(tile * length_, std::min(length_, size_ - tile * length_), first, first + length_);
        }
      });
    });
    std::vector<std::array<double, 2>> totals(channels_);
    for (std::int64_t row = 0; row < 2 * parts; ++row)
      for (std::int64_t i = 0; i < length_; i += channels_)
        for (std::int64_t c = 0; c < channels_; ++c) totals[c][row % 2] += sums[row * length_ + i + c];
    return totals;
  }

  /// Calls `pass(offset, count)` on each tile.
  template <class Pass>
  void map(const Pass& pass) const {
    at::parallel_for(0, (size_ + length_ - 1) / length_, 32, [&](std::int64_t begin, std::int64_t end) {
      vectorised([&] {
        for (std::int64_t tile = begin; tile < end; ++tile)
          pass(tile * length_, std::min(length_, size_ - tile * length_));
      });
    });
  }

 private:
  std::int64_t channels_, size_, length_;
};

/// A gradient that may be a run of channels in a wider map, as it is behind a concatenation.
template <class T>
class GradientTiles {
 public:
  explicit GradientTiles(const Tensor& map) : pixels_(to_nhwc(map).reshape({-1, map.size(1)})) {
    if (pixels_.stride(1) != 1) pixels_ = pixels_.contiguous();
    data_ = elements<T>(pixels_), channels_ = pixels_.size(1), pitch_ = pixels_.stride(0);
  }

  /// Valid until this thread's next call.
  const T* tile(std::int64_t offset, std::int64_t count) const {
    if (pitch_ == channels_) return data_ + offset;
    thread_local std::vector<T> packed;
    packed.resize(count);
    const T* from = data_ + offset / channels_ * pitch_;
    for (std::int64_t i = 0; i < count; i += channels_, from += pitch_) std::copy_n(from, channels_, &packed[i]);
    return packed.data();
  }

 private:
  Tensor pixels_;
  const T* data_;
  std::int64_t channels_, pitch_;
};

/// z = scale · x + shift normalises; `mean` and `inverse_deviation` are the statistics behind them.
struct Normalisation {
  Tiling::Values mean, inverse_deviation, scale, shift;

  Normalisation(const Tiling& tiling, const Tensor& means, const Tensor& variances, const Tensor& weight,
                const Tensor& bias, double eps) {
    const float *m = elements<float>(means), *v = elements<float>(variances);
    const float *w = elements<float>(weight), *b = elements<float>(bias);
    mean = tiling.repeated([&](auto c) { return m[c]; });
    inverse_deviation = tiling.repeated([&](auto c) { return 1 / std::sqrt(v[c] + eps); });
    scale = tiling.repeated([&](auto c) { return w[c] * inverse_deviation[c]; });
    shift = tiling.repeated([&](auto c) { return b[c] - m[c] * scale[c]; });
  }
};

/// The mean and the biased variance, as rows.
template <class T>
Tensor batch_statistics(const Tensor& map) {
  const Tiling tiling(map);
  const T* x = elements<T>(map);
  // Sums are taken about the first pixel, so that a large mean does not cancel the variance.
  const Tiling::Values pivot = tiling.repeated([&](auto c) { return widened(x[c]); });
  const auto totals = tiling.run([x, p = pivot.data()](auto offset, auto count, float* sum, float* squares) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      const float value = widened(x[offset + i]) - p[i];
      sum[i] += value;
      squares[i] += value * value;
    }
  });
  Tensor statistics = at::empty({2, map.size(1)});
  auto rows = statistics.accessor<float, 2>();
  for (std::size_t c = 0; c < totals.size(); ++c) {
    const double mean = totals[c][0] / tiling.pixels();
    rows[0][c] = pivot[c] + mean;
    rows[1][c] = std::max(totals[c][1] / tiling.pixels() - mean * mean, 0.0);
  }
  return statistics;
}

template <class T>
Tensor normalise_silu(const Tensor& map, const Normalisation& norm) {
  Tensor result = at::empty_like(map);
  Tiling(map).map([x = elements<T>(map), y = elements<T>(result), scale = norm.scale.data(), shift = norm.shift.data()](
                      auto offset, auto count) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      const float z = scale[i] * widened(x[offset + i]) + shift[i];
      put(y[offset + i], z * sigmoid(z));
    }
  });
  return result;
}

/// With respect to the map, the weight and the bias.
template <class T>
std::vector<Tensor> gradients(const Tensor& map, const Tensor& output_gradient, const Normalisation& norm) {
  const Tiling tiling(map);
  const GradientTiles<T> incoming(output_gradient);
  const T* x = elements<T>(map);
  const float *scale = norm.scale.data(), *shift = norm.shift.data(), *mean = norm.mean.data();

  const auto totals = tiling.run([=, &incoming](auto offset, auto count, float* sum, float* moment) {
    const T* dy = incoming.tile(offset, count);
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      const float value = widened(x[offset + i]);
      const float dz = widened(dy[i]) * silu_slope(scale[i] * value + shift[i]);
      sum[i] += dz;
      moment[i] += dz * (value - mean[i]);
    }
  });
  Tensor d_map = at::empty_like(map), d_weight = at::empty(map.size(1)), d_bias = at::empty(map.size(1));
  for (std::size_t c = 0; c < totals.size(); ++c) {
    elements<float>(d_bias)[c] = totals[c][0];
    elements<float>(d_weight)[c] = totals[c][1] * norm.inverse_deviation[c];
  }

  // What flows back through the batch's mean and variance is a line in x.
  const auto slope = tiling.repeated(
      [&](auto c) { return totals[c][1] * norm.inverse_deviation[c] * norm.inverse_deviation[c] / tiling.pixels(); });
  const auto level = tiling.repeated([&](auto c) { return totals[c][0] / tiling.pixels() - slope[c] * mean[c]; });
  tiling.map([=, &incoming, dx = elements<T>(d_map), a = slope.data(), b = level.data()](auto offset, auto count) {
    const T* dy = incoming.tile(offset, count);
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
      const float value = widened(x[offset + i]);
      const float dz = widened(dy[i]) * silu_slope(scale[i] * value + shift[i]);
      put(dx[offset + i], scale[i] * (dz - (a[i] * value + b[i])));
    }
  });
  return {d_map, d_weight, d_bias};
}

Tensor apply_statistics(const Tensor& x, const Tensor& mean, const Tensor& variance, const BatchNormState& state) {
  const Normalisation norm(Tiling(x), mean, variance, state.weight, state.bias, state.eps);
  Tensor y;
  with_element_type(x, [&]<class T>(T) { y = normalise_silu<T>(x, norm); });
  return y;
}

struct TrainingNormSilu : torch::autograd::Function<TrainingNormSilu> {
  using Context = torch::autograd::AutogradContext;

  static Tensor forward(Context* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const BatchNormState* state) {
    Tensor statistics;
    with_element_type(x, [&]<class T>(T) { statistics = batch_statistics<T>(x); });
    const double pixels = Tiling(x).pixels();
    state->running_mean.lerp_(statistics[0], state->momentum);
    state->running_var.lerp_(statistics[1] * (pixels / std::max(pixels - 1, 1.0)), state->momentum);
    context->save_for_backward({x, weight, bias, statistics});
    context->saved_data["eps"] = state->eps;
    return apply_statistics(x, statistics[0], statistics[1], *state);
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Normalisation norm(Tiling(x), saved[3][0], saved[3][1], saved[1], saved[2],
                             context->saved_data["eps"].toDouble());
    std::vector<Tensor> result;
    with_element_type(x, [&]<class T>(T) { result = gradients<T>(x, incoming[0], norm); });
    result.emplace_back();
    return result;
  }
};

}  // namespace

Tensor batch_norm(const Tensor& x, const BatchNormState& state, bool training, bool silu) {
  if (Recorder* recorder = Recorder::current()) {
    const auto describe = [&] {
      const Tensor scale = state.weight * (state.running_var + state.eps).rsqrt();
      return Node{.op = Op::affine, .weight = scale, .bias = state.bias - state.running_mean * scale, .silu = silu};
    };
    return recorder->record({x}, describe, [&] { return at::empty_like(x); });
  }
  if (silu && x.is_cpu() && PathScope::current() != Path::plain &&
      (x.scalar_type() == at::kFloat || x.scalar_type() == at::kBFloat16)) {
    const Tensor packed = x.contiguous(at::MemoryFormat::ChannelsLast);
    if (training) return TrainingNormSilu::apply(packed, state.weight, state.bias, &state);
    if (!at::GradMode::is_enabled() || !(x.requires_grad() || state.weight.requires_grad()))
      return apply_statistics(packed, state.running_mean, state.running_var, state);
  }
  const Tensor z = at::batch_norm(x, state.weight, state.bias, state.running_mean, state.running_var, training,
                                  state.momentum, state.eps, /*cudnn_enabled=*/true);
  return silu ? at::silu(z) : z;
}

}  // namespace floret::ops
