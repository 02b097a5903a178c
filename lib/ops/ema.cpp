#include "ops/ema.hpp"

#include "kernels/sigmoid.hpp"
#include "ops/ema_fused.hpp"
#include "ops/recorder.hpp"
#include "ops/visits.hpp"

namespace floret::ops {
namespace {

// Groups are never moved into the batch, which would transpose the map; all per-group terms are per-channel vectors.
Tensor ema_plain(const Tensor& x, const Tensor& local, const EmaWeights& weights) {
  const std::int64_t width = weights.norm_bias.size(0), groups = x.size(1) / width;
  const auto gate = [&](int axis) {
    return conv_each_group(ops::mean(x, axis), weights.gate_weight, weights.gate_bias).sigmoid();
  };
  const auto by_group = [&](const Tensor& vector) { return vector.to(at::kFloat).reshape({x.size(0), groups, width}); };
  const auto by_channel = [&](const Tensor& values) {
    return values.expand({x.size(0), groups, width}).reshape({x.size(0), -1, 1, 1}).to(x.scalar_type());
  };
  const Tensor gated = x * gate(3) * gate(2);
  const Tensor centred = gated - ops::mean(gated, {2, 3});
  const Tensor norm_scale = weights.norm_weight * (by_group(ops::mean(centred * centred, {2, 3})) + ema_eps).rsqrt();

  // Each branch is weighted by the softmax of the other's spatial means; a normalised map's mean is its bias.
  const Tensor local_share = weights.norm_bias.softmax(0), norm_share = by_group(ops::mean(local, {2, 3})).softmax(2);
  const Tensor terms = local * by_channel(local_share) + centred * by_channel(norm_share * norm_scale) +
                       by_channel(norm_share * weights.norm_bias);
  return x * sum_each_group(terms, groups).sigmoid();
}

/// Inference on one channels-last image on the CPU, where ema_fused's many small operations would cost more than its
/// passes.
template <class T>
class EmaImage {
 public:
  EmaImage(const Tensor& x, const Tensor& local, const EmaWeights& weights)
      : x_(elements<T>(x)),
        local_(elements<T>(local)),
        weights_(weights),
        height_(x.size(0)),
        width_(x.size(1)),
        channels_(x.size(2)),
        group_(weights.norm_bias.size(0)),
        length_(width_ * channels_),
        parts_(std::min(height_, 4)) {}

  void run(T* output) {
    find_gates();
    find_coefficients();
    each_part([&](int /*part*/, int top, int bottom) {
      std::vector<float> terms(length_), gates(length_ / group_);
      for (int y = top; y < bottom; ++y) write_row(y, terms.data(), gates.data(), output + y * length_);
    });
  }

 private:
  using Floats = std::vector<float>;

  /// The parts are fixed, so that sums do not depend on the number of threads.
  template <class Pass>
  void each_part(const Pass& pass) const {
    at::parallel_for(0, parts_, 1, [&](std::int64_t begin, std::int64_t end) {
      vectorised([&] {
        for (int part = begin; part < end; ++part) pass(part, part * height_ / parts_, (part + 1) * height_ / parts_);
      });
    });
  }

  /// Calls `visit(index in the row, channel)`.
  template <class Visit>
  void along_row(const Visit& visit) const {
    for (int first = 0, channels = channels_; first < length_; first += channels) {
      FLORET_SIMD()
      for (int c = 0; c < channels; ++c) visit(first + c, c);
    }
  }

  Floats channel_means(const Floats& sums) const {
    Floats means(channels_);
    for (std::size_t first = 0; first < sums.size(); first += channels_)
      for (int c = 0; c < channels_; ++c) means[c] += sums[first + c];
    for (float& mean : means) mean /= height_ * width_;
    return means;
  }

  void softmax_each_group(Floats& values) const {
    for (float* group = values.data(); group < values.data() + values.size(); group += group_) {
      const float top = *std::max_element(group, group + group_);
      float total = 0;
      for (int k = 0; k < group_; ++k) total += group[k] = std::exp(group[k] - top);
      for (int k = 0; k < group_; ++k) group[k] /= total;
    }
  }

  void find_gates() {
    const Tensor row_sums = at::zeros({height_, channels_}), column_sums = at::zeros({parts_, width_, channels_});
    Floats local_sums(parts_ * length_);
    each_part(
        [&, rows = elements<float>(row_sums), columns = elements<float>(column_sums)](int part, int top, int bottom) {
          for (int y = top; y < bottom; ++y) {
            along_row([x = x_ + y * length_, local = local_ + y * length_, row = rows + y * channels_,
                       column = columns + part * length_, local_sum = &local_sums[part * length_]](int i, int c) {
              row[c] += widened(x[i]);
              column[i] += widened(x[i]);
              local_sum[i] += widened(local[i]);
            });
          }
        });
    const Tensor means = at::cat({row_sums / width_, column_sums.sum(0) / height_}).view({-1, group_});
    gates_ = at::linear(means, weights_.gate_weight.flatten(1), weights_.gate_bias).sigmoid_();
    softmax_each_group(norm_share_ = channel_means(local_sums));
  }

  const float* row_gate(int y) const { return elements<float>(gates_) + y * channels_; }
  const float* column_gates() const { return row_gate(height_); }

  void find_coefficients() {
    Floats sums(parts_ * length_), squares(parts_ * length_), pivot(channels_);
    // Sums are taken about the first pixel, so that a large mean does not cancel the variance.
    for (int c = 0; c < channels_; ++c) pivot[c] = widened(x_[c]) * row_gate(0)[c] * column_gates()[c];
    each_part([&](int part, int top, int bottom) {
      for (int y = top; y < bottom; ++y) {
        along_row([x = x_ + y * length_, row = row_gate(y), column = column_gates(), about = pivot.data(),
                   sum = &sums[part * length_], square = &squares[part * length_]](int i, int c) {
          const float value = widened(x[i]) * row[c] * column[i] - about[c];
          sum[i] += value;
          square[i] += value * value;
        });
      }
    });
    const Floats means = channel_means(sums), mean_squares = channel_means(squares);
    const float *weight = elements<float>(weights_.norm_weight), *bias = elements<float>(weights_.norm_bias);
    for (int c = 0; c < channels_; ++c) {
      const float scale =
          weight[c % group_] / std::sqrt(std::max(mean_squares[c] - means[c] * means[c], 0.F) + ema_eps);
      local_share_.push_back(bias[c % group_]);
      gated_share_.push_back(norm_share_[c] * scale);
      constant_.push_back(norm_share_[c] * (bias[c % group_] - scale * (means[c] + pivot[c])));
    }
    softmax_each_group(local_share_);
  }

  void write_row(int y, float* terms, float* gates, T* output) const {
    const T* x = x_ + y * length_;
    along_row([=, local = local_ + y * length_, row = row_gate(y), column = column_gates(), a = local_share_.data(),
               b = gated_share_.data(), d = constant_.data()](int i, int c) {
      terms[i] = widened(local[i]) * a[c] + widened(x[i]) * row[c] * column[i] * b[c] + d[c];
    });
    const auto mix = [&](auto group) {
      const int count = length_ / group;
      for (int g = 0; g < count; ++g) {
        float total = 0;
        for (int k = 0; k < group; ++k) total += terms[g * group + k];
        gates[g] = total;
      }
      for (int g = 0; g < count; ++g) gates[g] = sigmoid(gates[g]);
      for (int g = 0; g < count; ++g)
        for (int k = 0; k < group; ++k) terms[g * group + k] = gates[g];
    };
    // Narrow groups vectorise only when the compiler knows their width.
    if (group_ == 2)
      mix(std::integral_constant<int, 2>{});
    else if (group_ == 4)
      mix(std::integral_constant<int, 4>{});
    else
      mix(group_);
    along_row([=](int i, int /*channel*/) { put(output[i], widened(x[i]) * terms[i]); });
  }

  const T *x_, *local_;
  const EmaWeights& weights_;
  int height_, width_, channels_, group_, length_, parts_;
  Tensor gates_;  ///< A row of channels for each row of the image, then for each column
  Floats norm_share_, local_share_, gated_share_, constant_;
};

}  // namespace

Tensor ema_attention(const Tensor& x, const Tensor& local, const EmaWeights& weights) {
  if (Recorder* recorder = Recorder::current(); recorder && !Recorder::sees_operators()) {
    const auto run = [weights](const std::vector<Tensor>& maps) { return ema_attention(maps[0], maps[1], weights); };
    return recorder->record(
        {x, local}, [&] { return Operation{.node = {plan::Op::module}, .call = {run}}; },
        [&] { return at::empty_like(x); });
  }
  if (!takes_kernels(x)) return ema_plain(x, local, weights);
  if (x.is_cuda() || at::GradMode::is_enabled()) return ema_fused(x, local, weights);
  const Tensor pixels = to_nhwc(x).contiguous(), local_pixels = to_nhwc(local).contiguous();
  const Tensor result = at::empty_like(pixels);
  with_element_type(pixels, [&]<class T>(T) {
    for (std::int64_t i = 0; i < x.size(0); ++i)
      EmaImage<T>(pixels[i], local_pixels[i], weights).run(elements<T>(result[i]));
  });
  return from_nhwc(result);
}

}  // namespace floret::ops
