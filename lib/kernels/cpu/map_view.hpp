#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace floret::kernels::cpu {

enum class Storage { fp32, bf16, byte };

/// An int8 network's activation. x86 multiplies unsigned bytes by signed weights, and Arm signed by signed.
#ifdef __aarch64__
using Byte = std::int8_t;
#else
using Byte = std::uint8_t;
#endif

constexpr int bytes_of(Storage type) {
  if (type == Storage::fp32) return 4;
  return type == Storage::bf16 ? 2 : 1;
}

/// What a stored byte stands for: scale · (byte − zero).
struct Quantisation {
  float scale = 1;
  int zero = 0;

  bool operator==(const Quantisation&) const = default;
};

/// One image's channels-last map, or a run of channels in a wider one. Kernels work in whole vectors, so they may read
/// up to one vector beyond a pixel's channels, and write up to the next multiple of the vector's lanes.
struct MapView {
  std::byte* data = nullptr;
  Storage type = Storage::fp32;
  int height = 0;
  int width = 0;
  int channels = 0;
  int pitch = 0;              ///< Bytes from one pixel to the next
  Quantisation quantisation;  ///< Of bytes

  int pixels() const { return height * width; }
  /// The map of another image, where a batch's maps follow each other.
  MapView of_image(std::int64_t image) const {
    MapView map = *this;
    map.data = at(image * pixels());
    return map;
  }
  std::byte* at(std::int64_t pixel, int channel = 0) const { return data + pixel * pitch + channel * bytes_of(type); }
};

}  // namespace floret::kernels::cpu
