#pragma once

// The layers that are not convolutions. Each takes maps of any type, and works on rows of them as floats.

#include <optional>

#include "plan/plan.hpp"
#include "runtime/cpu/layer.hpp"

namespace floret::runtime::cpu {

/// Joins channels. A part of half the output's size is upsampled.
Layer make_join(const KernelTable& kernels, std::span<const MapView> parts, const MapView& output);
Layer make_add(const KernelTable& kernels, const MapView& a, const MapView& b, const MapView& output);
Layer make_affine(const KernelTable& kernels, const plan::Node& node, const MapView& input, const MapView& output);
Layer make_max_pool(const KernelTable& kernels, int radius, const MapView& input, const MapView& output);

/// The input and the offsets are in fp32, and the offsets are packed.
Layer make_dysample(const KernelTable& kernels, const MapView& input, const MapView& offsets, const MapView& output);

/// `parameters` are those of plan::Block::ema. The residual is added last.
Layer make_ema(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
               const std::optional<MapView>& residual, const MapView& output);
/// `parameters` are those of plan::Block::cbam.
Layer make_cbam(const KernelTable& kernels, const std::vector<plan::Array>& parameters, const MapView& input,
                const MapView& output);

/// Rows of a map as floats, whose pixels are `pitch` apart.
struct FloatRows {
  FloatRows(const KernelTable& table, const MapView& view)
      : kernels(table), map(view), pitch(table.padded(view.channels)), length(view.width * pitch) {}

  std::size_t bytes(int rows = 1) const { return rows * Scratch::bytes_for<float>(length); }
  void read(int y, float* row) const { kernels.read(map, y * map.width, map.width, row); }
  void write(int y, const float* row) const { kernels.write(map, y * map.width, map.width, row); }
  float* read(int y, Scratch& scratch) const {
    float* row = scratch.take<float>(length);
    read(y, row);
    return row;
  }

  KernelTable kernels;
  MapView map;
  int pitch;
  int length;
};

}  // namespace floret::runtime::cpu
