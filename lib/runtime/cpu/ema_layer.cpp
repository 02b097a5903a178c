// EMA for inference; ops/ema.cpp has its mathematics. Its 3×3 branch is needed only as a mean, which follows from the
// input's row and column sums, and as a weighted sum over each group, which is a depthwise convolution.

#include <algorithm>
#include <cmath>

#include "kernels/sigmoid.hpp"
#include "runtime/cpu/map_layers.hpp"

namespace floret::runtime::cpu {
namespace {

constexpr int ema_taps = 9;
constexpr int ema_strip_rows = 4;

void softmax_in_place(std::span<float> values) {
  const float top = std::ranges::max(values);
  float total = 0;
  for (float& value : values) {
    value = std::exp(value - top);
    total += value;
  }
  for (float& value : values) value /= total;
}

/// Calls `work.operator()<width>(first)` for runs of channels that the compiler can hold in registers.
template <class Work>
void each_vector(int pitch, const Work& work) {
  int first = 0;
  for (; first + 16 <= pitch; first += 16) work.template operator()<16>(first);
  for (; first < pitch; first += 4) work.template operator()<4>(first);
}

class EmaLayer {
 public:
  EmaLayer(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
           const std::optional<MapView>& residual, const MapView& output)
      : input_(kernels, input),
        output_(kernels, output),
        gate_weight_(parameters[0]),
        gate_bias_(parameters[1]),
        norm_weight_(parameters[2]),
        norm_bias_(parameters[3]),
        local_weight_(parameters[4]),
        local_bias_(parameters[5]),
        group_width_(static_cast<int>(norm_bias_.values().size())),
        pitch_(input_.pitch),
        strips_(divided_up(input.height, ema_strip_rows)),
        local_shares_(norm_bias_.values().begin(), norm_bias_.values().end()),
        depthwise_(ema_taps * pitch_),
        row_sums_(input.height * pitch_),
        strip_sums_(std::size_t(strips_) * input_.length),
        column_sums_(input_.length),
        row_gates_(row_sums_.size()),
        column_gates_(input_.length),
        moments_(2 * row_sums_.size()),
        tap_means_(ema_taps * pitch_),
        norm_shares_(group_width_),
        gated_scales_(pitch_),
        constants_(pitch_),
        corners_(4 * pitch_) {
    if (residual) residual_.emplace(kernels, *residual);
    softmax_in_place(local_shares_);
    for (int tap = 0; tap < ema_taps; ++tap)
      for (int c = 0; c < input.channels; ++c)
        for (int member = 0; member < group_width_; ++member)
          depthwise_[tap * pitch_ + c] += local_shares_[member] * local_weight(member, tap, c % group_width_);
  }

  std::size_t scratch_bytes() const {
    return (ema_strip_rows + 2) * Scratch::bytes_for<float>(padded_length()) + input_.bytes(2);
  }

  void operator()(Team& team) {
    const auto in_tasks = [&](int tasks, auto step) {
      team.run(tasks, [&](int task, std::byte* memory) { vectorised([&] { step(task, Scratch(memory)); }); });
    };
    in_tasks(strips_, [&](int strip, Scratch scratch) { sum_strip(strip, scratch); });
    in_tasks(divided_up(input_.map.width, ema_strip_rows),
             [&](int strip, Scratch /*scratch*/) { gate_columns(strip); });
    in_tasks(strips_, [&](int strip, Scratch scratch) { measure_gated(strip, scratch); });
    vectorised([&] {
      average_taps();
      for (int first = 0; first < input_.map.channels; first += group_width_) weigh_branches(first);
    });
    in_tasks(strips_, [&](int strip, Scratch scratch) { attend(strip, scratch); });
  }

 private:
  float local_weight(int output, int tap, int input) const {
    return local_weight_.first.get()[(output * ema_taps + tap) * group_width_ + input];
  }
  int padded_length() const { return input_.length + 2 * pitch_; }
  int end_of(int strip) const { return std::min((strip + 1) * ema_strip_rows, input_.map.height); }

  /// The 1×1 convolution and sigmoid of the means of a row or a column.
  void gate(const float* sums, int count, float* gates) const {
    for (int first = 0; first < input_.map.channels; first += group_width_) {
      for (int member = 0; member < group_width_; ++member) {
        const float* weights = gate_weight_.first.get() + member * group_width_;
        float sum = 0;
        FLORET_SIMD(reduction(+ : sum))
        for (int i = 0; i < group_width_; ++i) sum += weights[i] * sums[first + i];
        gates[first + member] = sum / count + gate_bias_.first.get()[member];
      }
    }
    FLORET_SIMD()
    for (int c = 0; c < pitch_; ++c) gates[c] = kernels::sigmoid(gates[c]);
  }

  void sum_strip(int strip, Scratch scratch) {
    const int length = input_.length;
    float* row = scratch.take<float>(length);
    float* down = &strip_sums_[std::size_t(strip) * length];
    std::fill_n(down, length, 0.F);
    for (int y = strip * ema_strip_rows; y < end_of(strip); ++y) {
      input_.read(y, row);
      FLORET_SIMD()
      for (int i = 0; i < length; ++i) down[i] += row[i];
      each_vector(pitch_, [&]<int width>(int first) {
        std::array<float, width> sums{};
        for (int i = first; i < length; i += pitch_) {
          FLORET_INDEPENDENT
          for (int c = 0; c < width; ++c) sums[c] += row[i + c];
        }
        std::ranges::copy(sums, &row_sums_[y * pitch_ + first]);
      });
      gate(&row_sums_[y * pitch_], input_.map.width, &row_gates_[y * pitch_]);
    }
  }

  void gate_columns(int strip) {
    const int first = strip * ema_strip_rows * pitch_;
    const int end = std::min(first + ema_strip_rows * pitch_, input_.length);
    float* sums = column_sums_.data();
    std::fill(sums + first, sums + end, 0.F);
    for (std::size_t part = 0; part < strip_sums_.size(); part += input_.length) {
      FLORET_SIMD()
      for (int i = first; i < end; ++i) sums[i] += strip_sums_[part + i];
    }
    for (int i = first; i < end; i += pitch_) gate(sums + i, input_.map.height, &column_gates_[i]);
  }

  /// Each row's sum, and sum of squares, of the input times its column's gate.
  void measure_gated(int strip, Scratch scratch) {
    float* row = scratch.take<float>(input_.length);
    const float* gates = column_gates_.data();
    for (int y = strip * ema_strip_rows; y < end_of(strip); ++y) {
      input_.read(y, row);
      each_vector(pitch_, [&]<int width>(int first) {
        std::array<float, width> sums{};
        std::array<float, width> squares{};
        for (int i = first; i < input_.length; i += pitch_) {
          FLORET_INDEPENDENT
          for (int c = 0; c < width; ++c) {
            const float gated = row[i + c] * gates[i + c];
            sums[c] += gated;
            squares[c] += gated * gated;
          }
        }
        std::ranges::copy(sums, &moments_[2 * y * pitch_ + first]);
        std::ranges::copy(squares, &moments_[(2 * y + 1) * pitch_ + first]);
      });
    }
  }

  /// The mean of what each tap of the 3×3 branch sees: the whole map, but for the row and the column that it never
  /// reaches.
  void average_taps() {
    const MapView& map = input_.map;
    const std::array unseen_rows{map.height - 1, 0};
    const std::array unseen_columns{map.width - 1, 0};
    for (int corner = 0; corner < 4; ++corner)
      input_.kernels.read(map, unseen_rows[corner / 2] * map.width + unseen_columns[corner % 2], 1,
                          &corners_[corner * pitch_]);
    for (int c = 0; c < map.channels; ++c) {
      double total = 0;
      for (int y = 0; y < map.height; ++y) total += row_sums_[y * pitch_ + c];
      for (int tap = 0; tap < ema_taps; ++tap) {
        const bool misses_row = tap / 3 != 1;
        const bool misses_column = tap % 3 != 1;
        const int row = tap / 3 / 2;
        const int column = tap % 3 / 2;
        double sum = total;
        if (misses_row) sum -= row_sums_[unseen_rows[row] * pitch_ + c];
        if (misses_column) sum -= column_sums_[unseen_columns[column] * pitch_ + c];
        if (misses_row && misses_column) sum += corners_[(2 * row + column) * pitch_ + c];
        tap_means_[tap * pitch_ + c] = static_cast<float>(sum / map.pixels());
      }
    }
  }

  /// Reduces a group's normalised branch to a scale of the gated input and a constant.
  void weigh_branches(int first) {
    for (int member = 0; member < group_width_; ++member) {
      float mean = local_bias_.first.get()[member];
      for (int tap = 0; tap < ema_taps; ++tap) {
        FLORET_SIMD(reduction(+ : mean))
        for (int i = 0; i < group_width_; ++i)
          mean += local_weight(member, tap, i) * tap_means_[tap * pitch_ + first + i];
      }
      norm_shares_[member] = mean;
    }
    softmax_in_place(norm_shares_);
    for (int member = 0; member < group_width_; ++member) {
      const int c = first + member;
      double mean = 0;
      double mean_square = 0;
      for (int y = 0; y < input_.map.height; ++y) {
        const double gate = row_gates_[y * pitch_ + c];
        mean += gate * moments_[2 * y * pitch_ + c];
        mean_square += gate * gate * moments_[(2 * y + 1) * pitch_ + c];
      }
      mean /= input_.map.pixels();
      const double variance = std::max(mean_square / input_.map.pixels() - mean * mean, 0.0);
      const double scale = norm_weight_.first.get()[member] / std::sqrt(variance + plan::ema_eps);
      gated_scales_[c] = static_cast<float>(norm_shares_[member] * scale);
      constants_[c] = static_cast<float>(norm_shares_[member] * (norm_bias_.first.get()[member] - mean * scale) +
                                         local_shares_[member] * local_bias_.first.get()[member]);
    }
  }

  /// Each channel's term of its group's logit. `rows` are those above, at and below `y`, each after a pixel of zeros.
  void find_terms(int y, const float* const* rows, float* terms) const {
    each_vector(pitch_, [&]<int width>(int first) {
      std::array<std::array<float, width>, ema_taps> weights;
      std::array<float, width> scales;
      std::array<float, width> constants;
      for (int tap = 0; tap < ema_taps; ++tap)
        std::copy_n(&depthwise_[tap * pitch_ + first], width, weights[tap].begin());
      std::copy_n(&constants_[first], width, constants.begin());
      for (int c = 0; c < width; ++c) scales[c] = gated_scales_[first + c] * row_gates_[y * pitch_ + first + c];
      const std::array<const float*, 3> lines{rows[0], rows[1], rows[2]};
      const float* gates = column_gates_.data();
      const std::int64_t pitch = pitch_;
      const std::int64_t length = input_.length;
      for (std::int64_t i = first; i < length; i += pitch) {
        FLORET_INDEPENDENT
        for (int c = 0; c < width; ++c) {
          float term = constants[c] + lines[1][i + pitch + c] * gates[i + c] * scales[c];
          for (int tap = 0; tap < ema_taps; ++tap) term += weights[tap][c] * lines[tap / 3][i + tap % 3 * pitch + c];
          terms[i + c] = term;
        }
      }
    });
  }

  /// Replaces each term by the sigmoid of its group's sum. `logits` has room for a row.
  template <int known_width>
  void gate_groups(float* terms, int length, float* logits) const {
    const int width = known_width > 0 ? known_width : group_width_;
    const int groups = length / width;
    for (int group = 0; group < groups; ++group) {
      float sum = 0;
      for (int i = 0; i < width; ++i) sum += terms[group * width + i];
      logits[group] = sum;
    }
    FLORET_SIMD()
    for (int group = 0; group < groups; ++group) logits[group] = kernels::sigmoid(logits[group]);
    for (int group = 0; group < groups; ++group)
      for (int i = 0; i < width; ++i) terms[group * width + i] = logits[group];
  }

  void gate_row(float* terms, float* logits) const {
    if (pitch_ % group_width_ != 0) {
      for (int i = 0; i < input_.length; i += pitch_) gate_groups<0>(terms + i, input_.map.channels, logits);
      return;
    }
    // The usual widths are given as constants, with which the loops vectorise.
    if (group_width_ == 2) return gate_groups<2>(terms, input_.length, logits);
    if (group_width_ == 4) return gate_groups<4>(terms, input_.length, logits);
    if (group_width_ == 8) return gate_groups<8>(terms, input_.length, logits);
    gate_groups<0>(terms, input_.length, logits);
  }

  void attend(int strip, Scratch scratch) const {
    const int top = strip * ema_strip_rows;
    const int length = input_.length;
    std::array<const float*, ema_strip_rows + 2> rows{};
    for (int y = top - 1; y <= end_of(strip); ++y) {
      float* row = scratch.take<float>(padded_length());
      const bool is_inside = y >= 0 && y < input_.map.height;
      std::fill_n(row, is_inside ? pitch_ : pitch_ + length, 0.F);
      std::fill_n(row + pitch_ + length, pitch_, 0.F);
      if (is_inside) input_.read(y, row + pitch_);
      rows[y - top + 1] = row;
    }
    float* result = scratch.take<float>(length);
    float* spare = scratch.take<float>(length);
    for (int y = top; y < end_of(strip); ++y) {
      find_terms(y, &rows[y - top], result);
      gate_row(result, spare);
      const float* values = rows[y - top + 1] + pitch_;
      if (residual_)
        residual_->read(y, spare);
      else
        std::fill_n(spare, length, 0.F);
      FLORET_SIMD()
      for (int i = 0; i < length; ++i) result[i] = result[i] * values[i] + spare[i];
      output_.write(y, result);
    }
  }

  FloatRows input_;
  FloatRows output_;
  std::optional<FloatRows> residual_;
  plan::Array gate_weight_, gate_bias_, norm_weight_, norm_bias_, local_weight_, local_bias_;
  int group_width_;
  int pitch_;
  int strips_;
  std::vector<float> local_shares_;  ///< By member of a group
  std::vector<float> depthwise_;     ///< By tap and channel

  // What each image gives. All end in the channel.
  std::vector<float> row_sums_, strip_sums_, column_sums_;
  std::vector<float> row_gates_, column_gates_;
  std::vector<float> moments_, tap_means_, norm_shares_;
  std::vector<float> gated_scales_, constants_, corners_;
};

}  // namespace

Layer make_ema(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
               const std::optional<MapView>& residual, const MapView& output) {
  EmaLayer layer(kernels, parameters, input, residual, output);
  const std::size_t scratch_bytes = layer.scratch_bytes();
  return {std::move(layer), scratch_bytes};
}

}  // namespace floret::runtime::cpu
