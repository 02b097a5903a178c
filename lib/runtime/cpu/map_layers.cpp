#include "runtime/cpu/map_layers.hpp"

#include <algorithm>

#include "kernels/dysample.hpp"
#include "kernels/sigmoid.hpp"

namespace floret::runtime::cpu {
namespace {

/// `fill(y, row, scratch)` computes a row of the output, which starts as zeros only where there is no channel.
template <class Fill>
Layer layer_by_rows(const FloatRows& output, std::size_t scratch_bytes, const Fill& fill) {
  const auto run = [output, fill](Team& team) {
    team.run(output.map.height, [&](int y, std::byte* memory) {
      Scratch scratch(memory);
      float* row = scratch.take<float>(output.length);
      if (output.pitch != output.map.channels) std::fill_n(row, output.length, 0.F);
      vectorised([&] { fill(y, row, scratch); });
      output.write(y, row);
    });
  };
  return {run, output.bytes() + scratch_bytes};
}

void keep_greater(const float* values, int count, float* greatest) {
  FLORET_SIMD()
  for (int i = 0; i < count; ++i) greatest[i] = greater(greatest[i], values[i]);
}

}  // namespace

Layer make_join(const KernelTable& kernels, std::span<const MapView> parts, const MapView& output) {
  const FloatRows to(kernels, output);
  std::vector<FloatRows> sources;
  for (const MapView& part : parts) sources.emplace_back(kernels, part);
  return layer_by_rows(to, to.bytes(), [to, sources](int y, float* row, Scratch scratch) {
    float* values = scratch.take<float>(to.length);
    for (const FloatRows& part : sources) {
      const int halvings = part.map.width == to.map.width ? 0 : 1;
      part.read(y >> halvings, values);
      for (int x = 0; x < to.map.width; ++x)
        std::copy_n(values + (x >> halvings) * part.pitch, part.map.channels, row + x * to.pitch);
      row += part.map.channels;
    }
  });
}

Layer make_add(const KernelTable& kernels, const MapView& a, const MapView& b, const MapView& output) {
  const FloatRows first(kernels, a);
  const FloatRows second(kernels, b);
  return layer_by_rows({kernels, output}, second.bytes(), [first, second](int y, float* row, Scratch scratch) {
    first.read(y, row);
    std::transform(row, row + first.length, second.read(y, scratch), row, std::plus{});
  });
}

Layer make_affine(const KernelTable& kernels, const plan::Node& node, const MapView& input, const MapView& output) {
  const FloatRows from(kernels, input);
  return layer_by_rows({kernels, output}, 0, [from, node](int y, float* row, Scratch /*scratch*/) {
    const float* scales = node.weight.first.get();
    const float* shifts = node.bias.first.get();
    from.read(y, row);
    for (float* pixel = row; pixel < row + from.length; pixel += from.pitch)
      for (int c = 0; c < from.map.channels; ++c) pixel[c] = pixel[c] * scales[c] + shifts[c];
    if (node.activation == Activation::silu)
      for (float& value : std::span(row, from.length)) value *= kernels::sigmoid(value);
    if (node.activation == Activation::relu)
      for (float& value : std::span(row, from.length)) value = greater(value, 0.F);
  });
}

Layer make_max_pool(const KernelTable& kernels, int radius, const MapView& input, const MapView& output) {
  const FloatRows from(kernels, input);
  return layer_by_rows({kernels, output}, from.bytes(), [from, radius](int y, float* row, Scratch scratch) {
    float* down_columns = from.read(y, scratch);
    for (int other = std::max(y - radius, 0); other <= std::min(y + radius, from.map.height - 1); ++other) {
      if (other == y) continue;
      from.read(other, row);
      keep_greater(row, from.length, down_columns);
    }
    std::copy_n(down_columns, from.length, row);
    for (int step = 1; step <= std::min(radius, from.map.width - 1); ++step) {
      const int shift = step * from.pitch;
      keep_greater(down_columns + shift, from.length - shift, row);
      keep_greater(down_columns, from.length - shift, row + shift);
    }
  });
}

Layer make_dysample(const KernelTable& kernels, const MapView& input, const MapView& offsets, const MapView& output) {
  // The geometry is given one channel a group, so that its indices are pixel · groups + group.
  constexpr int groups = plan::dysample_groups;
  const kernels::ResampleGeometry geometry{
      reinterpret_cast<const float*>(offsets.data), input.height, input.width, groups, groups, groups};
  const FloatRows to(kernels, output);
  return layer_by_rows(to, 0, [=](int y, float* row, Scratch /*scratch*/) {
    const int group_width = input.channels / groups;
    const int pitch = input.pitch / sizeof(float);
    for (int x = 0; x < output.width; ++x) {
      geometry.each_point(y * output.width + x, [&](const kernels::SamplePoint point) {
        const int first = point.corner % groups * group_width;
        const kernels::SamplePoint run{.channels = group_width,
                                       .output = x * to.pitch + first,
                                       .corner = point.corner / groups * pitch + first,
                                       .right = point.right / groups * pitch,
                                       .down = point.down / groups * pitch,
                                       .along_x = point.along_x,
                                       .along_y = point.along_y};
        kernels::resample_point<float, kernels::Element>(run, reinterpret_cast<const float*>(input.data), row);
      });
    }
  });
}

}  // namespace floret::runtime::cpu
