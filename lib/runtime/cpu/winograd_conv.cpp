#include <algorithm>
#include <cmath>

#include "core/simd.hpp"
#include "runtime/cpu/conv.hpp"
#include "runtime/cpu/winograd_tiles.hpp"

namespace floret::runtime::cpu {
namespace {

using kernels::cpu::row_multiple;
using kernels::cpu::tile_pixels;

/// A task takes a few tiles, so that their transforms stay in the first-level cache. Where the weights do not fit in
/// the second, it takes more, and so fetches the weights less often.
constexpr int few_tiles = 10;
constexpr int many_tiles = 30;
constexpr std::int64_t cached_weight_bytes = 640 << 10;

/// One output channel's G g Gᵀ, times `scale`, from [3, 3, channels] to [matrices, channels].
template <class Form>
void transform_weights(const float* taps, int channels, float scale, float* result) {
  vectorised([&] {
    for (int matrix = 0; matrix < Form::matrices; ++matrix) {
      const std::array shares = tap_shares<Form>(matrix);
      FLORET_SIMD()
      for (int channel = 0; channel < channels; ++channel) {
        float sum = 0;
        for (int tap = 0; tap < winograd_taps; ++tap) sum += shares[tap] * taps[tap * channels + channel];
        result[matrix * channels + channel] = scale * sum;
      }
    }
  });
}

/// Rounds one matrix's weights as finely as no input can overflow their 32-bit sum. Returns the step.
float round_to_int16(std::span<float> weights, float gain) {
  float magnitudes = 0;
  vectorised([&] {
    FLORET_SIMD(reduction(+ : magnitudes))
    for (std::size_t i = 0; i < weights.size(); ++i) magnitudes += std::abs(weights[i]);
  });
  const float most_levels = 0x1p31F / (255 * gain) - weights.size();  // rounding adds to them
  return round_to_levels(weights, std::numeric_limits<std::int16_t>::max(), magnitudes / most_levels);
}

template <class Form>
PackedWeights pack_for_winograd(const KernelTable& kernels, const Conv& conv, Operands operands) {
  const MapView& input = conv.inputs[0];
  const int outputs = conv.output.channels;
  const float input_scale = input.type == Storage::byte ? input.quantisation.scale : 1;
  std::vector<float> steps(operands == Operands::int16 ? kernels.padded(outputs) * Form::matrices : 0);
  const auto fill = [&](int channel, std::span<float> values) {
    transform_weights<Form>(conv.weight.first.get() + std::int64_t{channel} * winograd_taps * input.channels,
                            input.channels, input_scale, values.data());
    if (steps.empty()) return;
    const int first = channel - channel % kernels.block_channels;
    const int width = kernels.padded(std::min(kernels.block_channels, outputs - first));
    for (int matrix = 0; matrix < Form::matrices; ++matrix)
      steps[first * Form::matrices + matrix * width + channel - first] =
          round_to_int16(values.subspan(matrix * input.channels, input.channels), Form::gain(matrix));
  };
  PackedWeights packed = pack_weights(kernels, operands, outputs, std::vector(Form::matrices, input.channels), fill);
  std::ranges::copy(conv.bias.values(), packed.bias.begin());
  packed.scales = std::move(steps);
  return packed;
}

/// A task transforms its tiles' patches once, and then multiplies, transforms back and finishes block by block.
template <class Form>
class WinogradConv {
 public:
  WinogradConv(const KernelTable& kernels, Conv conv, WeightCache& cache, Operands operands)
      : kernels_(kernels),
        conv_(std::move(conv)),
        weights_(cache.find_or_pack(conv_.key + "/winograd",
                                    [&] { return pack_for_winograd<Form>(kernels, conv_, operands); })),
        tiles_(conv_.output, conv_.images),
        run_bytes_(run_bytes(operands, conv_.input_channels())),
        position_bytes_(kernels.padded(conv_.input_channels()) * bytes_of(operands)),
        patch_bytes_(positions_of<Form> * position_bytes_ + cache_line_bytes) {  // so that patches differ in cache set
    const bool are_cached = weights_->channel_bytes * conv_.output.channels <= cached_weight_bytes;
    const int stretches = divided_up(tiles_.count(), are_cached ? few_tiles : many_tiles);
    task_tiles_ = rounded_up(divided_up(tiles_.count(), stretches), row_multiple);
    conv_.weight = {};  // so that the plan's copy can be freed
  }

  std::size_t scratch_bytes() const {
    return Scratch::bytes_for<std::byte>(std::size_t(task_tiles_) * patch_bytes_) +
           Scratch::bytes_for<float>(task_tiles_ * positions_of<Form> * kernels_.block_channels);
  }

  void operator()(Team& team) const {
    // Where there are too few stretches of tiles to share evenly, the output channels are shared too.
    constexpr int even_tasks_per_thread = 4;
    const int stretches = divided_up(tiles_.count(), task_tiles_);
    const int blocks = divided_up(conv_.output.channels, kernels_.block_channels);
    const bool is_even = stretches % team.threads() == 0 || stretches >= even_tasks_per_thread * team.threads();
    const int group_channels = divided_up(blocks, is_even ? 1 : team.threads()) * kernels_.block_channels;
    team.run(stretches * divided_up(conv_.output.channels, group_channels), [&](int task, std::byte* scratch) {
      const int first_tile = task % stretches * task_tiles_;
      const int first_channel = task / stretches * group_channels;
      run_tiles(first_tile, std::min(task_tiles_, tiles_.count() - first_tile), first_channel,
                std::min(first_channel + group_channels, conv_.output.channels), Scratch(scratch));
    });
  }

 private:
  void list_pixels(TileGrid::Tile tile, int* pixels) const {
    const auto [image, top, left] = tile;
    const int height = conv_.output.height;
    const int width = conv_.output.width;
    for (int y = 0; y < tile_side; ++y)
      for (int x = 0; x < tile_side; ++x)
        pixels[y * tile_side + x] =
            top + y < height && left + x < width ? (image * height + top + y) * width + left + x : -1;
  }

  /// Where the rows of each group's product start. Those beyond the last tile repeat the first.
  auto find_runs(const std::byte* patches, int count) const {
    std::array<std::array<const std::byte*, many_tiles * Form::groups.back().rows>, Form::groups.size()> runs;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const kernels::cpu::PositionGroup& group = Form::groups[i];
      for (int row = 0; row < rounded_up(count * group.rows, row_multiple); ++row) {
        const std::int64_t tile = row < count * group.rows ? row / group.rows : 0;
        runs[i][row] = patches + tile * patch_bytes_ +
                       (group.first_position + row % group.rows * group.matrices) * position_bytes_;
      }
    }
    return runs;
  }

  void run_tiles(int first_tile, int count, int first_channel, int end_channel, Scratch scratch) const {
    auto* patches = scratch.take<std::byte>(std::size_t(task_tiles_) * patch_bytes_);
    float* sums = scratch.take<float>(task_tiles_ * positions_of<Form> * kernels_.block_channels);
    std::array<int, many_tiles * tile_pixels> pixels;
    for (int i = 0; i < count; ++i) {
      const TileGrid::Tile tile = tiles_[first_tile + i];
      const MapView input = conv_.inputs[0].of_image(tile.image);
      kernels_.transform_patch({&input, tile.top, tile.left, patches + std::int64_t{i} * patch_bytes_, position_bytes_,
                                weights_->operands, Form::stride});
      list_pixels(tile, &pixels[i * tile_pixels]);
    }
    const std::array runs = find_runs(patches, count);
    for (int channel = first_channel; channel < end_channel; channel += kernels_.block_channels) {
      const int channels = kernels_.padded(std::min(kernels_.block_channels, end_channel - channel));
      for (std::size_t i = 0; i < runs.size(); ++i) {
        const kernels::cpu::PositionGroup& group = Form::groups[i];
        kernels_.multiply(
            weights_->operands,
            {runs[i].data(), &run_bytes_, 1, rounded_up(count * group.rows, row_multiple),
             weights_->block(channel) + std::int64_t{group.first_matrix} * run_bytes_ * channels, channels,
             sums + group.first_position * task_tiles_ * channels, group.matrices, position_bytes_});
      }
      // A tile's pixels overwrite sums that have been read.
      const float* scales = weights_->scales.empty() ? nullptr : &weights_->scales[channel * Form::matrices];
      kernels_.transform_tiles({Form::stride, sums, scales, count, task_tiles_, channels, sums});
      kernels_.finish({.sums = sums,
                       .rows = count * tile_pixels,
                       .pixels = pixels.data(),
                       .first_channel = channel,
                       .channels = channels,
                       .scales = nullptr,
                       .bias = weights_->bias.data(),
                       .activation = conv_.activation,
                       .output = &conv_.output,
                       .residual = conv_.residual ? &*conv_.residual : nullptr});
    }
  }

  KernelTable kernels_;
  Conv conv_;
  std::shared_ptr<const PackedWeights> weights_;
  TileGrid tiles_;
  int run_bytes_;
  int position_bytes_;
  int patch_bytes_;
  int task_tiles_;
};

}  // namespace

Layer make_winograd_conv(const KernelTable& kernels, const Conv& conv, WeightCache& cache, Operands operands) {
  const auto as_layer = [](const auto& layer) { return Layer{layer, layer.scratch_bytes()}; };
  if (conv.geometry.stride == 1)
    return as_layer(WinogradConv<kernels::cpu::UnitStrideForm>(kernels, conv, cache, operands));
  return as_layer(WinogradConv<kernels::cpu::DoubleStrideForm>(kernels, conv, cache, operands));
}

}  // namespace floret::runtime::cpu
