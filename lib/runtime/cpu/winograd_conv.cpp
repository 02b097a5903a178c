#include <algorithm>
#include <cmath>

#include "core/simd.hpp"
#include "runtime/cpu/conv.hpp"
#include "runtime/cpu/winograd_tiles.hpp"

namespace floret::runtime::cpu {
namespace {

using kernels::cpu::row_multiple;
using kernels::cpu::tile_pixels;

/// A task takes a few tiles, so that their transforms stay in the first-level cache. Where the weights do not fit in the
/// second, it takes more, and so fetches the weights less often.
constexpr int few_tiles = 10;
constexpr int many_tiles = 30;
constexpr std::int64_t cached_weight_bytes = 640 << 10;

/// One output channel's G g Gᵀ, times `scale`, from [3, 3, channels] to [positions, channels].
void transform_weights(const float* taps, int channels, float scale, float* result) {
  vectorised([&] {
    for (int position = 0; position < patch_positions; ++position) {
      const std::array shares = tap_shares(position);
      FLORET_SIMD()
      for (int channel = 0; channel < channels; ++channel) {
        float sum = 0;
        for (int tap = 0; tap < winograd_taps; ++tap) sum += shares[tap] * taps[tap * channels + channel];
        result[position * channels + channel] = scale * sum;
      }
    }
  });
}

/// The largest magnitude of a transformed patch of bytes at a position.
float largest_transformed_byte(int position) {
  constexpr std::array<float, patch_side> gains{10, 10, 10, 6, 6, 10};  // the sums of magnitudes in Bᵀ's rows
  constexpr int uncancelled = patch_side + 1;  // at every other position, the terms' signs balance
  return 255 * gains[position / patch_side] * gains[position % patch_side] / (position == uncancelled ? 1 : 2);
}

/// Rounds one position's weights as finely as no input can overflow their 32-bit sum. Returns the step.
float round_to_int16(std::span<float> weights, int position) {
  float magnitudes = 0;
  vectorised([&] {
    FLORET_SIMD(reduction(+ : magnitudes))
    for (std::size_t i = 0; i < weights.size(); ++i) magnitudes += std::abs(weights[i]);
  });
  const float most_levels = 0x1p31F / largest_transformed_byte(position) - weights.size();  // rounding adds to them
  return round_to_levels(weights, std::numeric_limits<std::int16_t>::max(), magnitudes / most_levels);
}

PackedWeights pack_for_winograd(const KernelTable& kernels, const Conv& conv, Operands operands) {
  const MapView& input = conv.inputs[0];
  const int outputs = conv.output.channels;
  const float input_scale = input.type == Storage::byte ? input.quantisation.scale : 1;
  std::vector<float> steps(operands == Operands::int16 ? kernels.padded(outputs) * patch_positions : 0);
  const auto fill = [&](int channel, std::span<float> values) {
    transform_weights(conv.weight.first.get() + std::int64_t{channel} * winograd_taps * input.channels, input.channels, input_scale,
                      values.data());
    if (steps.empty()) return;
    const int first = channel - channel % kernels.block_channels;
    const int width = kernels.padded(std::min(kernels.block_channels, outputs - first));
    for (int position = 0; position < patch_positions; ++position)
      steps[first * patch_positions + position * width + channel - first] =
          round_to_int16(values.subspan(position * input.channels, input.channels), position);
  };
  PackedWeights packed = pack_weights(kernels, operands, outputs, std::vector(patch_positions, input.channels), fill);
  std::ranges::copy(conv.bias.values(), packed.bias.begin());
  packed.scales = std::move(steps);
  return packed;
}

/// A task transforms its tiles' patches once, and then multiplies, transforms back and finishes block by block.
class WinogradConv {
 public:
  WinogradConv(const KernelTable& kernels, Conv conv, WeightCache& cache, Operands operands)
      : kernels_(kernels),
        conv_(std::move(conv)),
        weights_(cache.find_or_pack(conv_.key + "/winograd", [&] { return pack_for_winograd(kernels, conv_, operands); })),
        tiles_(conv_.output, conv_.images),
        run_bytes_(run_bytes(operands, conv_.input_channels())),
        position_bytes_(kernels.padded(conv_.input_channels()) * bytes_of(operands)),
        patch_bytes_(patch_positions * position_bytes_ + cache_line_bytes) {  // so that patches differ in cache set
    const bool are_cached = weights_->channel_bytes * conv_.output.channels <= cached_weight_bytes;
    const int stretches = divided_up(tiles_.count(), are_cached ? few_tiles : many_tiles);
    task_tiles_ = rounded_up(divided_up(tiles_.count(), stretches), row_multiple);
    conv_.weight = {};  // so that the plan's copy can be freed
  }

  std::size_t scratch_bytes() const {
    return Scratch::bytes_for<std::byte>(std::size_t(task_tiles_) * patch_bytes_) +
           Scratch::bytes_for<float>(task_tiles_ * patch_positions * kernels_.block_channels);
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
        pixels[y * tile_side + x] = top + y < height && left + x < width ? (image * height + top + y) * width + left + x : -1;
  }

  void run_tiles(int first_tile, int count, int first_channel, int end_channel, Scratch scratch) const {
    auto* patches = scratch.take<std::byte>(std::size_t(task_tiles_) * patch_bytes_);
    float* sums = scratch.take<float>(task_tiles_ * patch_positions * kernels_.block_channels);
    std::array<const std::byte*, many_tiles> runs;
    std::array<int, many_tiles * tile_pixels> pixels;
    runs.fill(patches);
    for (int i = 0; i < count; ++i) {
      const TileGrid::Tile tile = tiles_[first_tile + i];
      const MapView input = conv_.inputs[0].of_image(tile.image);
      std::byte* patch = patches + std::int64_t{i} * patch_bytes_;
      kernels_.transform_patch({&input, tile.top, tile.left, patch, position_bytes_, weights_->operands});
      runs[i] = patch;
      list_pixels(tile, &pixels[i * tile_pixels]);
    }
    for (int channel = first_channel; channel < end_channel; channel += kernels_.block_channels) {
      const int channels = kernels_.padded(std::min(kernels_.block_channels, end_channel - channel));
      kernels_.multiply(weights_->operands, {runs.data(), &run_bytes_, 1, rounded_up(count, row_multiple),
                                             weights_->block(channel), channels, sums, patch_positions, position_bytes_});
      // A tile's pixels overwrite sums that have been read.
      const float* scales = weights_->scales.empty() ? nullptr : &weights_->scales[channel * patch_positions];
      kernels_.transform_tiles({sums, scales, count, channels, sums});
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
  const WinogradConv layer(kernels, conv, cache, operands);
  return {layer, layer.scratch_bytes()};
}

}  // namespace floret::runtime::cpu
