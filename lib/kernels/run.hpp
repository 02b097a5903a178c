#pragma once

// A GPU reaches its memory's speed only if each thread moves 16 bytes at a time. So a kernel's arithmetic is written
// once, as a template, for a float at an Element or for Floats at a Run of channels.

#include <type_traits>

#include "kernels/sigmoid.hpp"

namespace floret::kernels {

inline constexpr int run_length = 8;

/// Rows and columns are numbered through the batch.
struct Element {
  static constexpr int channels = 1;
  std::int64_t pixel;
  int image, row, column, channel;
};

/// The channels from a multiple of `run_length`, in memory that is aligned to 16 bytes there.
struct Run : Element {
  static constexpr int channels = run_length;
};

struct Floats {
  float of[run_length];
};

/// What is read at an Element or a Run.
template <class At>
using ValueAt = std::conditional_t<At::channels == 1, float, Floats>;

FLORET_KERNEL float lane_of(float value, int /*lane*/) { return value; }
FLORET_KERNEL float lane_of(const Floats& values, int lane) { return values.of[lane]; }

FLORET_KERNEL float sum_of_lanes(float value) { return value; }

FLORET_KERNEL float sum_of_lanes(const Floats& values) {
  float sum = 0;
  for (const float value : values.of) sum += value;
  return sum;
}

template <class OfLane>
FLORET_KERNEL Floats each_lane(const OfLane& of_lane) {
  Floats values;
  for (int lane = 0; lane < run_length; ++lane) values.of[lane] = of_lane(lane);
  return values;
}

/// `of_lane(0)` at an Element, and each lane's at a Run.
template <class At, class OfLane>
FLORET_KERNEL ValueAt<At> by_lane(const OfLane& of_lane) {
  if constexpr (At::channels == 1)
    return of_lane(0);
  else
    return each_lane(of_lane);
}

template <class A, class B>
concept HasFloats = std::is_same_v<A, Floats> || std::is_same_v<B, Floats>;

template <class A, class B>
  requires HasFloats<A, B>
FLORET_KERNEL Floats operator+(const A& a, const B& b) {
  return each_lane([&](int lane) { return lane_of(a, lane) + lane_of(b, lane); });
}

template <class A, class B>
  requires HasFloats<A, B>
FLORET_KERNEL Floats operator-(const A& a, const B& b) {
  return each_lane([&](int lane) { return lane_of(a, lane) - lane_of(b, lane); });
}

template <class A, class B>
  requires HasFloats<A, B>
FLORET_KERNEL Floats operator*(const A& a, const B& b) {
  return each_lane([&](int lane) { return lane_of(a, lane) * lane_of(b, lane); });
}

template <class T>
FLORET_KERNEL Floats sigmoid(const Floats& z) {
  return each_lane([&](int lane) { return sigmoid<T>(z.of[lane]); });
}

template <class T>
struct alignas(16) StoredRun {
  T of[run_length];
};

template <class T>
FLORET_KERNEL float load(const T* place, Element /*at*/) {
  return widened(*place);
}

template <class T>
FLORET_KERNEL Floats load(const T* place, Run /*at*/) {
  const StoredRun<T> stored = *reinterpret_cast<const StoredRun<T>*>(place);
  return each_lane([&](int lane) { return widened(stored.of[lane]); });
}

template <class T>
FLORET_KERNEL void store(T* place, float value) {
  put(*place, value);
}

template <class T>
FLORET_KERNEL void store(T* place, const Floats& values) {
  StoredRun<T> stored;
  for (int lane = 0; lane < run_length; ++lane) put(stored.of[lane], values.of[lane]);
  *reinterpret_cast<StoredRun<T>*>(place) = stored;
}

/// A channels-last map, which may be some of the channels of a wider one.
template <class T>
struct Map {
  T* data;
  std::int64_t pitch;

  template <class At>
  FLORET_KERNEL ValueAt<At> operator[](At at) const {
    return load(data + at.pixel * pitch + at.channel, at);
  }

  /// The same channels of another pixel.
  template <class At>
  FLORET_KERNEL ValueAt<At> at_pixel(std::int64_t pixel, At at) const {
    return load(data + pixel * pitch + at.channel, at);
  }

  template <class At>
  FLORET_KERNEL void set(At at, const ValueAt<At>& value) const {
    store(data + at.pixel * pitch + at.channel, value);
  }
};

/// Rows of a value for each channel.
struct ChannelTable {
  float* data;
  int channels;

  FLORET_KERNEL float& entry(int row, int channel) const { return data[std::int64_t{row} * channels + channel]; }

  template <class At>
  FLORET_KERNEL ValueAt<At> operator()(int row, At at) const {
    return load(&entry(row, at.channel), at);
  }
};

}  // namespace floret::kernels
