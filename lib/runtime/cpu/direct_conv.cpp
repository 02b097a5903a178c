#include <algorithm>
#include <numeric>

#include "core/simd.hpp"
#include "runtime/cpu/tap_product.hpp"

namespace floret::runtime::cpu {
namespace {

/// Output channels are taken in groups whose weights stay in the second-level cache while all pixels pass.
constexpr std::int64_t direct_group_bytes = 256 << 10;
/// Small tasks are joined up to this many multiplications, so that handing them out costs next to nothing.
constexpr std::int64_t direct_task_products = 1 << 20;

std::vector<TapRun> runs_of_taps(const Conv& conv) {
  std::vector<TapRun> runs;
  for (int tap = 0; tap < conv.kernel() * conv.kernel(); ++tap)
    for (const MapView& input : conv.inputs)
      runs.push_back({input.channels, input.type == Storage::byte ? input.quantisation : Quantisation{}});
  return runs;
}

/// Nothing is copied: the product reads each tap of each input where it lies, or a pixel of padding.
class DirectConv {
 public:
  DirectConv(const KernelTable& kernels, const Conv& conv, WeightCache& cache, const std::vector<int>* cells)
      : product_(kernels, conv, cache, operands_for(conv.inputs[0].type), runs_of_taps(conv)),
        inputs_(conv.inputs),
        geometry_(conv.geometry),
        kernel_(conv.kernel()),
        cells_(cells) {
    for (const MapView& input : inputs_) {
      const int zero = input.type == Storage::byte ? input.quantisation.zero : 0;
      padding_.emplace_back(input.channels * bytes_of(input.type) + kernels::cpu::word_bytes, std::byte(zero));
    }
    const int blocks = divided_up(conv.output.channels, kernels.block_channels);
    const int fitting_blocks = direct_group_bytes / (product_.channel_bytes() * kernels.block_channels);
    const int groups = divided_up(blocks, std::max(fitting_blocks, 1));
    group_channels_ = divided_up(blocks, groups) * kernels.block_channels;
    const std::int64_t chunk_products = std::int64_t{chunk_pixels} * kernel_ * kernel_ * conv.input_channels() *
                                        std::min(group_channels_, kernels.padded(conv.output.channels));
    task_pixels_ = chunk_pixels * std::max<std::int64_t>(direct_task_products / chunk_products, 1);
  }

  std::size_t scratch_bytes() const {
    return Scratch::bytes_for<const std::byte*>(product_.run_count() * chunk_pixels) + TapProduct::scratch_bytes();
  }

  void operator()(Team& team) const {
    const MapView& output = product_.output();
    const int pixels = cells_ ? static_cast<int>(cells_->size()) : output.pixels();
    const int stretches = divided_up(pixels, task_pixels_);
    team.run(stretches * divided_up(output.channels, group_channels_), [&](int task, std::byte* scratch) {
      const int start = task % stretches * task_pixels_;
      const int end = std::min(start + task_pixels_, pixels);
      for (int first = start; first < end; first += chunk_pixels)
        run_chunk(first, std::min(chunk_pixels, end - first), task / stretches * group_channels_, Scratch(scratch));
    });
  }

 private:
  using Chunk = std::array<int, chunk_pixels>;

  void run_chunk(int first, int count, int first_channel, Scratch scratch) const {
    const int rows = rounded_up(count, kernels::cpu::row_multiple);
    const auto** runs = scratch.take<const std::byte*>(product_.run_count() * chunk_pixels);
    Chunk pixels;
    vectorised([&] {
      for (int i = 0; i < chunk_pixels; ++i) pixels[i] = first + lesser(i, count - 1);
      if (cells_)
        for (int& pixel : pixels) pixel = (*cells_)[pixel];
      if (kernel_ == 1 && geometry_.stride == 1)
        find_pixels(pixels, rows, runs);
      else
        find_taps(pixels, rows, runs);
    });
    const int end_channel = std::min(first_channel + group_channels_, product_.output().channels);
    product_.compute(runs, std::span(pixels).first(count), first_channel, end_channel, scratch);
  }

  // Each of these writes a whole chunk for each run, which vectorises, and the next run overwrites what is too much.
  void find_pixels(const Chunk& pixels, int rows, const std::byte** runs) const {
    for (const MapView input : inputs_) {
      for (int i = 0; i < chunk_pixels; ++i) runs[i] = input.at(pixels[i]);
      runs += rows;
    }
  }

  void find_taps(const Chunk& pixels, int rows, const std::byte** runs) const {
    const int output_width = product_.output().width;
    const double rows_per_pixel = 1.0 / output_width;
    Chunk tops;
    Chunk lefts;
    for (int i = 0; i < chunk_pixels; ++i) {
      const int row = static_cast<int>((pixels[i] + 0.5) * rows_per_pixel);
      tops[i] = row * geometry_.stride - geometry_.padding;
      lefts[i] = (pixels[i] - row * output_width) * geometry_.stride - geometry_.padding;
    }
    for (int tap = 0; tap < kernel_ * kernel_; ++tap) {
      const int down = tap / kernel_ * geometry_.dilation;
      const int right = tap % kernel_ * geometry_.dilation;
      for (std::size_t part = 0; part < inputs_.size(); ++part) {
        const MapView input = inputs_[part];
        const std::byte* padding = padding_[part].data();
        FLORET_INDEPENDENT
        for (int i = 0; i < chunk_pixels; ++i) {
          const unsigned y = tops[i] + down;
          const unsigned x = lefts[i] + right;
          const bool is_inside = (y < unsigned(input.height)) & (x < unsigned(input.width));
          const std::uint64_t offset = std::uint64_t{y * input.width + x} * unsigned(input.pitch);
          runs[i] = is_inside ? input.data + offset : padding;
        }
        runs += rows;
      }
    }
  }

  TapProduct product_;
  std::vector<MapView> inputs_;
  std::vector<std::vector<std::byte>> padding_;  ///< A pixel for each input
  plan::ConvGeometry geometry_;
  int kernel_;
  const std::vector<int>* cells_;
  int group_channels_;
  int task_pixels_;
};

}  // namespace

Layer make_direct_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache,
                       const std::vector<int>* cells) {
  const DirectConv layer(kernels, conv, cache, cells);
  return {layer, layer.scratch_bytes()};
}

}  // namespace floret::runtime::cpu
