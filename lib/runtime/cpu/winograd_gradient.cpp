#include <algorithm>

#include "core/simd.hpp"
#include "runtime/cpu/weight_gradient.hpp"
#include "runtime/cpu/winograd_tiles.hpp"

namespace floret::runtime::cpu {
namespace {

using kernels::cpu::UnitStrideForm;

constexpr int patch_positions = positions_of<UnitStrideForm>;
/// Tiles are transformed this many at a time, and then added to the sums at each position.
constexpr int gradient_tiles = 32;

/// The gradient is summed between Winograd's transforms, where it takes a quarter of the multiplications.
class WeightGradient {
 public:
  WeightGradient(const KernelTable& kernels, const MapView& input, const MapView& gradient, int images, int shares)
      : kernels_(kernels),
        input_(input),
        gradient_(gradient),
        tiles_(input, images),
        shares_(shares),
        position_length_(std::size_t(input.channels) * gradient.channels),
        sums_(shares * patch_positions * position_length_ * sizeof(float)) {}

  std::size_t scratch_bytes() const {
    return Scratch::bytes_for<float>(patch_positions * position_pitch(input_)) +
           Scratch::bytes_for<float>(patch_positions * position_pitch(gradient_));
  }

  void sum_share(std::int64_t share, Scratch scratch) const {
    float* patches = scratch.take<float>(patch_positions * position_pitch(input_));
    float* gradients = scratch.take<float>(patch_positions * position_pitch(gradient_));
    const int end = static_cast<int>(tiles_.count() * (share + 1) / shares_);
    for (int first = static_cast<int>(tiles_.count() * share / shares_); first < end; first += gradient_tiles) {
      const int count = std::min(gradient_tiles, end - first);
      for (int i = 0; i < count; ++i) {
        transform(kernels_.transform_patch, input_, tiles_[first + i], patches + i * input_.channels);
        transform(kernels_.transform_tile_gradient, gradient_, tiles_[first + i], gradients + i * gradient_.channels);
      }
      for (int position = 0; position < patch_positions; ++position)
        kernels_.add_outer_products({gradients + position * position_pitch(gradient_), gradient_.channels,
                                     gradient_.channels, patches + position * position_pitch(input_), input_.channels,
                                     input_.channels, count, sums_of(share, position)});
    }
  }

  /// Joins the shares of one output channel, and takes them back through the weights' transform.
  void write_channel(int output, float* result) const {
    const int inputs = input_.channels;
    float* taps = result + std::int64_t{output} * winograd_taps * inputs;
    std::fill_n(taps, winograd_taps * inputs, 0.F);
    for (int position = 0; position < patch_positions; ++position) {
      float* sums = sums_of(0, position) + output * inputs;
      for (int share = 1; share < shares_; ++share)
        std::transform(sums, sums + inputs, sums_of(share, position) + output * inputs, sums, std::plus{});
      const std::array shares = tap_shares<UnitStrideForm>(position);
      for (int tap = 0; tap < winograd_taps; ++tap) {
        FLORET_SIMD()
        for (int c = 0; c < inputs; ++c) taps[tap * inputs + c] += shares[tap] * sums[c];
      }
    }
  }

 private:
  /// In floats. The extra cache line keeps the positions of one tile in different sets of the cache.
  static int position_pitch(const MapView& map) {
    return gradient_tiles * map.channels + cache_line_bytes / sizeof(float);
  }

  static void transform(void (*kernel)(const kernels::cpu::PatchTransform&), const MapView& maps, TileGrid::Tile tile,
                        float* result) {
    const MapView map = maps.of_image(tile.image);
    kernel({&map, tile.top, tile.left, reinterpret_cast<std::byte*>(result),
            position_pitch(map) * bytes_of(Storage::fp32), Operands::fp32});
  }

  float* sums_of(std::int64_t share, int position) const {
    return reinterpret_cast<float*>(sums_.data()) + (share * patch_positions + position) * position_length_;
  }

  const KernelTable& kernels_;
  MapView input_;
  MapView gradient_;
  TileGrid tiles_;
  int shares_;
  std::size_t position_length_;
  AlignedBytes sums_;  ///< [shares][positions][outputs][inputs]
};

}  // namespace

void winograd_weight_gradient(const KernelTable& kernels, const WeightGradientJob& job) {
  const int shares = std::min(job.threads, divided_up(TileGrid(job.input, job.images).count(), gradient_tiles));
  const WeightGradient gradient(kernels, job.input, job.output_gradient, job.images, shares);
  Team team(job.threads, gradient.scratch_bytes());
  team.run(shares, [&](int share, std::byte* scratch) { gradient.sum_share(share, Scratch(scratch)); });
  team.run(job.output_gradient.channels, [&](int output, std::byte* /*scratch*/) {
    vectorised([&] { gradient.write_channel(output, job.result); });
  });
}

}  // namespace floret::runtime::cpu
