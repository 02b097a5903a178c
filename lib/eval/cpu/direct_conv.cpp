#include "eval/cpu/direct_conv.hpp"

#include <ATen/Parallel.h>

#include <bit>

#include "eval/cpu/direct_tile.hpp"
#include "eval/cpu/quantised_weights.hpp"
#include "ops/ops.hpp"

namespace floret::eval::cpu {
namespace {

class DirectConv {
 public:
  DirectConv(const plan::Node& conv, const std::vector<MapView>& maps, const std::vector<Quantisation>& input_channels)
      : kernel_(conv.kernel()),
        stride_(conv.geometry.stride),
        padding_(conv.geometry.padding),
        activation_(conv.activation) {
    const MapView& input = maps.front();
    auto [weight, bias] = ops::tensors_of(conv);
    Tensor steps = at::ones_like(bias);
    if (input.type == at::kByte) {
      const QuantisedWeights bytes = quantised(conv, input_channels, 127);
      weight = bytes.levels;
      bias = bias - bytes.offset;
      steps = bytes.steps;
      padding_byte_ = input_channels[0].zero;
    } else {
      weight = weight.to(at::kBFloat16);
    }
    // A row of the kernel reads one run of the input. It is cut into words of four bytes, with zeros to fill the last.
    const std::int64_t outputs = weight.size(0);
    const std::int64_t spare = -outputs & 15;
    const Tensor runs = ops::to_nhwc(weight).reshape({outputs, kernel_, -1}).contiguous().view(at::kByte);
    const Tensor words = at::constant_pad_nd(runs, {0, -runs.size(2) & 3, 0, 0, 0, spare}).view(at::kInt);
    words_ = words.size(2);
    reads_in_place_ = kernel_ == 1 && runs.size(2) % 4 == 0 && maps.back().width >= widest_tile;
    bias_ = at::constant_pad_nd(bias, {0, spare});
    steps_ = at::constant_pad_nd(steps, {0, spare});
    for (int first = 0; first < outputs; first += 16 * blocks_.back().vectors) {
      const int left = (outputs + spare - first) / 16;
      const int vectors = std::bit_floor<unsigned>(std::min(left, 4));
      blocks_.push_back({first, vectors, words.narrow(0, first, 16 * vectors).permute({1, 2, 0}).contiguous()});
    }
  }

  /// A task is a strip of rows for one block of channels. A strip's input stays in the cache from block to block.
  void operator()(const std::vector<MapView>& maps) const {
    const MapView& input = maps.front();
    const MapView& output = maps.back();
    const std::int64_t threads = at::get_num_threads();
    const std::int64_t blocks = std::ssize(blocks_);
    const std::int64_t input_bytes = input.pixels() * input.channels * input.element_bytes();
    constexpr std::int64_t most_strip_bytes = 1 << 17;  // of input, which then stays in the second-level cache
    const std::int64_t strips =
        std::min<std::int64_t>(output.height, threads * (input_bytes / threads / most_strip_bytes + 1));
    at::parallel_for(0, strips * blocks, 1, [&](std::int64_t begin, std::int64_t end) {
      Strip strip;
      for (std::int64_t task = begin; task < end; ++task) {
        const int top = task / blocks * output.height / strips;
        const int bottom = (task / blocks + 1) * output.height / strips;
        if (task == begin || task % blocks == 0) strip = strip_of(input, top, bottom);
        const Block& block = blocks_[task % blocks];
        convolve_rows({.input = strip.first,
                       .pixel_step = strip.pixel_bytes * stride_,
                       .row_bytes = strip.row_bytes,
                       .row_step = strip.row_bytes * stride_,
                       .kernel_rows = kernel_,
                       .words = words_,
                       .weights = block.weights.const_data_ptr<int>(),
                       .steps = steps_.const_data_ptr<float>() + block.first,
                       .bias = bias_.const_data_ptr<float>() + block.first,
                       .activation = activation_,
                       .first_channel = block.first,
                       .top = top,
                       .bottom = bottom,
                       .residual = maps.size() > 2 ? &maps[1] : nullptr,
                       .output = &output},
                      input.type == at::kByte, block.vectors);
      }
    });
  }

 private:
  /// Output channels that are computed together.
  struct Block {
    int first, vectors;
    Tensor weights;  ///< [kernel rows, words, channels]
  };

  struct Strip {
    const std::byte* first = nullptr;
    std::int64_t pixel_bytes = 0, row_bytes = 0;
  };

  /// What output rows `top` to `bottom` read: in place, or as a dense and padded copy that lasts until the next call.
  Strip strip_of(const MapView& map, int top, int bottom) const {
    const std::int64_t pitch = map.pitch * map.element_bytes();
    const std::int64_t bytes = map.channels * map.element_bytes();
    if (reads_in_place_) return {map.data + top * stride_ * map.width * pitch, pitch, map.width * pitch};

    thread_local std::vector<std::byte> copy;
    const int rows = (bottom - top - 1) * stride_ + kernel_;
    const std::int64_t margin = padding_ * bytes;
    const std::int64_t row_bytes = map.width * bytes + 2 * margin;
    const std::int64_t slack = widest_tile * stride_ * bytes + 4;  // what a narrow map's tile and a last word read
    copy.resize(std::max<std::size_t>(copy.size(), rows * row_bytes + slack));
    for (int row = 0; row < rows; ++row) {
      const int y = top * stride_ - padding_ + row;
      std::byte* to = copy.data() + row * row_bytes;
      if (y < 0 || y >= map.height) {
        std::memset(to, padding_byte_, row_bytes);
        continue;
      }
      std::memset(to, padding_byte_, margin);
      copy_pixels(map.data + y * map.width * pitch, pitch, to + margin, bytes, map.width);
      std::memset(to + row_bytes - margin, padding_byte_, margin);
    }
    std::memset(copy.data() + rows * row_bytes, 0, slack);
    return {copy.data(), bytes, row_bytes};
  }

  int kernel_, stride_, padding_, words_ = 0, padding_byte_ = 0;
  Activation activation_;
  bool reads_in_place_ = false;
  Tensor bias_, steps_;
  std::vector<Block> blocks_;
};

}  // namespace

Kernel make_direct_conv(const plan::Node& conv, const std::vector<MapView>& maps,
                        const std::vector<Quantisation>& input_channels) {
  return DirectConv(conv, maps, input_channels);
}

}  // namespace floret::eval::cpu
