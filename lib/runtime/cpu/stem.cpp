#include <algorithm>
#include <cstring>
#include <numeric>

#include "image/padding.hpp"
#include "runtime/cpu/tap_product.hpp"

namespace floret::runtime::cpu {
namespace {

constexpr int image_channels = 3;
constexpr int stem_strip_rows = 4;  ///< Of the output, in one task

/// The image stays BGR, so its weights swap their colours instead.
Conv reading_bgr(Conv conv) {
  std::vector<float> weights(conv.weight.values().begin(), conv.weight.values().end());
  for (std::size_t tap = 0; tap < weights.size(); tap += image_channels) std::swap(weights[tap], weights[tap + 2]);
  conv.weight = plan::Array::of(conv.weight.shape, std::move(weights));
  return conv;
}

/// A row of the kernel is one run, since its pixels follow each other.
std::vector<TapRun> runs_of_rows(int kernel, Storage type) {
  const int zero = type == Storage::byte ? std::numeric_limits<kernels::cpu::Byte>::min() : 0;
  return std::vector(kernel, TapRun{kernel * image_channels, {1 / 255.F, zero}});
}

/// Each task converts the strip of the letterboxed image that it needs, with the convolution's padding round it.
class Stem {
 public:
  Stem(const KernelTable& kernels, const Conv& conv, WeightCache& cache, Storage type, const FittedImage* source)
      : kernels_(kernels),
        product_(kernels, reading_bgr(conv), cache, operands_for(type), runs_of_rows(conv.kernel(), type)),
        source_(source),
        type_(type),
        kernel_(conv.kernel()),
        stride_(conv.geometry.stride),
        padding_(conv.geometry.padding),
        pixel_bytes_(image_channels * bytes_of(type)),
        // A run's last word may reach into the pixel after it.
        row_pixels_(conv.output.width * stride_ + std::max(2 * padding_, kernel_) + 1),
        black_(filled_row(0)),
        grey_(filled_row(image::padding_grey)) {}

  std::size_t scratch_bytes() const {
    return Scratch::bytes_for<std::byte>(strip_bytes()) + Scratch::bytes_for<const std::byte*>(kernel_ * chunk_pixels) +
           TapProduct::scratch_bytes();
  }

  void operator()(Team& team) const {
    const int height = product_.output().height;
    team.run(divided_up(height, stem_strip_rows), [&](int task, std::byte* memory) {
      Scratch scratch(memory);
      auto* strip = scratch.take<std::byte>(strip_bytes());
      const int top = task * stem_strip_rows;
      const int rows = std::min(stem_strip_rows, height - top);
      for (int y = 0; y < input_rows(rows); ++y) convert_row(top * stride_ - padding_ + y, strip + y * black_.size());
      for (int y = 0; y < rows; ++y) convolve_row(top + y, strip + y * stride_ * black_.size(), scratch);
    });
  }

 private:
  int input_rows(int output_rows) const { return (output_rows - 1) * stride_ + kernel_; }
  std::size_t strip_bytes() const { return input_rows(stem_strip_rows) * black_.size(); }

  std::vector<std::byte> filled_row(std::uint8_t value) const {
    const std::vector values(row_pixels_ * image_channels, value);
    std::vector<std::byte> row(row_pixels_ * pixel_bytes_);
    kernels_.convert_image(values.data(), static_cast<int>(values.size()), type_, row.data());
    return row;
  }

  void convert_row(int y, std::byte* row) const {
    const cv::Size input = source_->fit.input;
    const cv::Rect content = source_->fit.content;
    const auto fill = [&](const std::vector<std::byte>& colour, int first, int end) {
      std::memcpy(row + (padding_ + first) * pixel_bytes_, colour.data(), (end - first) * pixel_bytes_);
    };
    const bool is_inside = y >= 0 && y < input.height;
    fill(black_, -padding_, 0);
    fill(black_, is_inside ? input.width : 0, row_pixels_ - padding_);
    if (!is_inside) return;
    if (y < content.y || y >= content.br().y) return fill(grey_, 0, input.width);
    fill(grey_, 0, content.x);
    fill(grey_, content.br().x, input.width);
    kernels_.convert_image(source_->image.ptr(y - content.y), content.width * image_channels, type_,
                           row + (padding_ + content.x) * pixel_bytes_);
  }

  void convolve_row(int y, const std::byte* inputs, Scratch scratch) const {
    const MapView& output = product_.output();
    const auto** runs = scratch.take<const std::byte*>(kernel_ * chunk_pixels);
    const int step = stride_ * pixel_bytes_;
    std::array<int, chunk_pixels> pixels{};
    for (int left = 0; left < output.width; left += chunk_pixels) {
      const int count = std::min(chunk_pixels, output.width - left);
      const int rows = rounded_up(count, kernels::cpu::row_multiple);
      std::iota(pixels.begin(), pixels.end(), y * output.width + left);
      for (int run = 0; run < kernel_; ++run) {
        const std::byte* first = inputs + run * black_.size() + left * step;
        for (int i = 0; i < count; ++i) runs[run * rows + i] = first + i * step;
        for (int i = count; i < rows; ++i) runs[run * rows + i] = first;
      }
      product_.compute(runs, std::span(pixels).first(count), 0, output.channels, scratch);
    }
  }

  KernelTable kernels_;
  TapProduct product_;
  const FittedImage* source_;
  Storage type_;
  int kernel_;
  int stride_;
  int padding_;
  int pixel_bytes_;
  int row_pixels_;
  std::vector<std::byte> black_;  ///< A row of the strip, as the convolution pads it
  std::vector<std::byte> grey_;   ///< And as the letterbox does
};

}  // namespace

Layer make_stem(const KernelTable& kernels, const Conv& conv, WeightCache& cache, Storage type,
                const FittedImage* source) {
  const Stem layer(kernels, conv, cache, type, source);
  return {layer, layer.scratch_bytes()};
}

}  // namespace floret::runtime::cpu
