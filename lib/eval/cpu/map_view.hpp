#pragma once

#include <array>

#include "device/runtime.hpp"

namespace floret::eval::cpu {

/// What a stored byte stands for: scale · (byte − zero).
struct Quantisation {
  float scale = 1;
  int zero = 0;

  /// Covers the range and represents 0 exactly, as padding needs.
  static Quantisation covering(std::array<float, 2> range);
};

/// One image's channels-last map of fp32, bf16 or bytes. It may be a run of channels in a wider map.
struct MapView {
  at::ScalarType type = at::kFloat;
  int height = 0, width = 0, channels = 0;
  int pitch = 0;              ///< Elements from one pixel to the next
  Quantisation quantisation;  ///< Of bytes
  std::byte* data = nullptr;

  bool is_dense() const { return pitch == channels; }
  std::int64_t pixels() const { return std::int64_t{height} * width; }
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(at::elementSize(type)); }
  /// [1, channels, height, width], sharing the memory.
  Tensor tensor() const;
};

/// Converts between types. Bytes are copied as they are.
void copy_map(const MapView& from, const MapView& to);

/// Doubles each side, within one type.
void upsample_map(const MapView& from, const MapView& to);

}  // namespace floret::eval::cpu
