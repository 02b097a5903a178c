// CBAM for inference; nn/cbam.cpp has its mathematics.

#include <algorithm>

#include "kernels/sigmoid.hpp"
#include "runtime/cpu/map_layers.hpp"

namespace floret::runtime::cpu {
namespace {

float dot_of(const float* a, const float* b, int count) {
  float sum = 0;
  FLORET_SIMD(reduction(+ : sum))
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

class CbamLayer {
 public:
  CbamLayer(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
            const MapView& output)
      : input_(kernels, input),
        output_(kernels, output),
        squeeze_weight_(parameters[0]),
        squeeze_bias_(parameters[1]),
        expand_weight_(parameters[2]),
        expand_bias_(parameters[3]),
        spatial_weight_(parameters[4]),
        spatial_scale_(parameters[5].values()[0]),
        spatial_shift_(parameters[6].values()[0]),
        channels_(input.channels),
        kernel_(static_cast<int>(spatial_weight_.shape[1])),
        plane_width_(input.width + kernel_ - 1),
        row_sums_(input.height * channels_),
        row_peaks_(row_sums_.size()),
        hidden_(squeeze_bias_.values().size()),
        gates_(input_.pitch) {
    for (std::vector<float>& plane : planes_) plane.resize(std::size_t(plane_width_) * (input.height + kernel_ - 1));
  }

  std::size_t scratch_bytes() const { return input_.bytes(2); }

  void operator()(Team& team) {
    const auto each_row = [&](auto step) {
      team.run(input_.map.height, [&](int y, std::byte* memory) {
        Scratch scratch(memory);
        float* row = input_.read(y, scratch);
        vectorised([&] { step(y, row, scratch); });
      });
    };
    each_row([&](int y, const float* row, Scratch /*scratch*/) { pool_row(y, row); });
    vectorised([&] { gate_channels(); });
    each_row([&](int y, const float* row, Scratch /*scratch*/) { summarise_row(y, row); });
    each_row([&](int y, float* row, Scratch scratch) { gate_pixels(y, row, scratch.take<float>(input_.map.width)); });
  }

 private:
  void pool(const float* values, const float* peaks, int y) {
    float* sums = &row_sums_[y * channels_];
    float* greatest = &row_peaks_[y * channels_];
    FLORET_SIMD()
    for (int c = 0; c < channels_; ++c) {
      sums[c] += values[c];
      greatest[c] = greater(greatest[c], peaks[c]);
    }
  }

  void pool_row(int y, const float* row) {
    std::copy_n(row, channels_, &row_sums_[y * channels_]);
    std::copy_n(row, channels_, &row_peaks_[y * channels_]);
    for (int i = input_.pitch; i < input_.length; i += input_.pitch) pool(row + i, row + i, y);
  }

  /// The second layer is linear, so it takes the sum of the first's results for the means and the peaks.
  void gate_channels() {
    for (int y = 1; y < input_.map.height; ++y) pool(&row_sums_[y * channels_], &row_peaks_[y * channels_], 0);
    const int width = static_cast<int>(hidden_.size());
    for (int unit = 0; unit < width; ++unit) {
      const float* weights = squeeze_weight_.first.get() + unit * channels_;
      const float bias = squeeze_bias_.first.get()[unit];
      hidden_[unit] = greater(dot_of(weights, row_sums_.data(), channels_) / input_.map.pixels() + bias, 0.F) +
                      greater(dot_of(weights, row_peaks_.data(), channels_) + bias, 0.F);
    }
    for (int c = 0; c < channels_; ++c)
      gates_[c] = kernels::sigmoid(dot_of(expand_weight_.first.get() + c * width, hidden_.data(), width) +
                                   2 * expand_bias_.first.get()[c]);
  }

  void summarise_row(int y, const float* row) {
    const float* gates = gates_.data();
    for (int x = 0; x < input_.map.width; ++x) {
      const float* pixel = row + x * input_.pitch;
      float peak = pixel[0] * gates[0];
      float sum = 0;
      FLORET_SIMD(reduction(max : peak) reduction(+ : sum))
      for (int c = 0; c < channels_; ++c) {
        peak = greater(peak, pixel[c] * gates[c]);
        sum += pixel[c] * gates[c];
      }
      const int place = (y + kernel_ / 2) * plane_width_ + x + kernel_ / 2;
      planes_[0][place] = peak;
      planes_[1][place] = sum / channels_;
    }
  }

  void gate_pixels(int y, float* row, float* logits) const {
    const int width = input_.map.width;
    std::fill_n(logits, width, 0.F);
    for (int i = 0; i < kernel_ * kernel_ * 2; ++i) {
      const int tap = i / 2;
      const float* values = &planes_[i % 2][(y + tap / kernel_) * plane_width_ + tap % kernel_];
      const float weight = spatial_weight_.first.get()[i];
      FLORET_SIMD()
      for (int x = 0; x < width; ++x) logits[x] += weight * values[x];
    }
    FLORET_SIMD()
    for (int x = 0; x < width; ++x) logits[x] = kernels::sigmoid(logits[x] * spatial_scale_ + spatial_shift_);
    const int pitch = input_.pitch;
    const float* gates = gates_.data();
    for (int x = 0; x < width; ++x) {
      const float spatial_gate = logits[x];
      FLORET_SIMD()
      for (int c = 0; c < pitch; ++c) row[x * pitch + c] *= gates[c] * spatial_gate;
    }
    output_.write(y, row);
  }

  FloatRows input_;
  FloatRows output_;
  plan::Array squeeze_weight_, squeeze_bias_, expand_weight_, expand_bias_, spatial_weight_;
  float spatial_scale_;
  float spatial_shift_;
  int channels_;
  int kernel_;
  int plane_width_;

  // What each image gives.
  std::vector<float> row_sums_, row_peaks_, hidden_, gates_;
  std::array<std::vector<float>, 2> planes_;  ///< Each gated pixel's peak and mean, with the convolution's padding
};

}  // namespace

Layer make_cbam(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
                const MapView& output) {
  CbamLayer layer(kernels, parameters, input, output);
  const std::size_t scratch_bytes = layer.scratch_bytes();
  return {std::move(layer), scratch_bytes};
}

}  // namespace floret::runtime::cpu
