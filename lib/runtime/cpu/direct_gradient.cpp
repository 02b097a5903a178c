#include <algorithm>
#include <cstring>

#include "runtime/cpu/weight_gradient.hpp"

namespace floret::runtime::cpu {
namespace {

/// Pixels are gathered this many at a time, and then added to the sums.
constexpr int gradient_pixels = 48;
constexpr int line_floats = cache_line_bytes / sizeof(float);

/// What the kernel covers at an output pixel of the batch, as one row.
void gather_taps(const WeightGradientJob& job, int pixel, float* row) {
  const MapView& output = job.output_gradient;
  const MapView input = job.input.of_image(pixel / output.pixels());
  const int top = pixel % output.pixels() / output.width * job.geometry.stride - job.geometry.padding;
  const int left = pixel % output.width * job.geometry.stride - job.geometry.padding;
  for (int y = top; y < top + job.kernel; ++y) {
    for (int x = left; x < left + job.kernel; ++x) {
      if (y < 0 || x < 0 || y >= input.height || x >= input.width)
        std::fill_n(row, input.channels, 0.F);
      else
        std::memcpy(row, input.at(y * input.width + x), input.channels * sizeof(float));
      row += input.channels;
    }
  }
}

}  // namespace

void direct_weight_gradient(const KernelTable& kernels, const WeightGradientJob& job) {
  const int outputs = job.output_gradient.channels;
  const int length = job.kernel * job.kernel * job.input.channels;
  const int columns = kernels.padded(length);
  // An odd number of cache lines keeps the pixels in different sets of the cache.
  const int tap_pitch = rounded_up(length, 2 * line_floats) + line_floats;
  const int gradient_pitch = rounded_up(outputs, 2 * line_floats) + line_floats;
  const std::int64_t pixels = std::int64_t{job.images} * job.output_gradient.pixels();
  const int shares = std::min(job.threads, divided_up(pixels, gradient_pixels));
  const std::int64_t share_length = std::int64_t{outputs} * columns;
  const AlignedBytes memory(shares * share_length * sizeof(float));
  auto* sums = reinterpret_cast<float*>(memory.data());

  Team team(job.threads, Scratch::bytes_for<float>(gradient_pixels * (tap_pitch + gradient_pitch)));
  team.run(shares, [&](int share, std::byte* own_memory) {
    Scratch scratch(own_memory);
    float* taps = scratch.take<float>(gradient_pixels * tap_pitch);
    float* gradients = scratch.take<float>(gradient_pixels * gradient_pitch);
    const int end = static_cast<int>(pixels * (share + 1) / shares);
    for (int first = static_cast<int>(pixels * share / shares); first < end; first += gradient_pixels) {
      const int count = std::min(gradient_pixels, end - first);
      for (int i = 0; i < count; ++i) {
        gather_taps(job, first + i, taps + i * tap_pitch);
        std::memcpy(gradients + i * gradient_pitch, job.output_gradient.at(first + i), outputs * sizeof(float));
      }
      kernels.add_outer_products(
          {gradients, outputs, gradient_pitch, taps, columns, tap_pitch, count, sums + share * share_length});
    }
  });
  team.run(outputs, [&](std::int64_t output, std::byte* /*scratch*/) {
    float* row = job.result + output * length;
    std::copy_n(sums + output * columns, length, row);
    for (int share = 1; share < shares; ++share)
      std::transform(row, row + length, sums + share * share_length + output * columns, row, std::plus{});
  });
}

}  // namespace floret::runtime::cpu
