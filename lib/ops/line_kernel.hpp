#pragma once

// One way to visit every element of channels-last maps, on the CPU and on a GPU, and to sum what the visits give
// without atomics. A visit is a functor with `terms`, the number of sums, and `operator()(Element, float* terms)`.

#include "ops/bf16.hpp"

namespace floret::ops {

/// Rows and columns are numbered through the batch.
struct Element {
  std::int64_t pixel;
  int image, row, column, channel;
};

/// A channels-last map, which may be a run of channels in a wider one.
template <class T>
struct Map {
  T* data;
  std::int64_t pitch;

  FLORET_KERNEL float operator[](Element at) const { return widened(data[at.pixel * pitch + at.channel]); }
  FLORET_KERNEL void set(Element at, float value) const { put(data[at.pixel * pitch + at.channel], value); }
};

/// Rows of a value for each channel.
struct ChannelTable {
  float* data;
  int channels;

  FLORET_KERNEL float& operator()(int row, int channel) const { return data[std::int64_t{row} * channels + channel]; }
};

struct LineShape {
  int height, width, channels;
  bool along_rows;
  int span, segments;  ///< A line is cut into segments of `span` pixels
};

/// An item is `lanes` channels of one segment of a line. A GPU takes one channel, so that neighbouring threads read
/// neighbouring bytes. The CPU takes a vector; its last may overlap the one before, so a visit must not write what it
/// reads.
template <class Visit, int lanes>
struct OverLines {
  Visit visit;
  LineShape shape;
  ChannelTable sums;  ///< [lines, segments, terms, channels]

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const unsigned chunks = (shape.channels + lanes - 1) / lanes, piece = static_cast<unsigned>(item) / chunks;
    const int first = lesser<int>(static_cast<unsigned>(item) % chunks * lanes, shape.channels - lanes);
    const int line = piece / shape.segments, begin = piece % shape.segments * shape.span;
    const int across = shape.along_rows ? shape.height : shape.width, image = line / across;
    const int end = lesser(begin + shape.span, shape.along_rows ? shape.width : shape.height);
    float totals[Visit::terms + 1][lanes]{};
    for (int i = begin; i < end; ++i) {
      const int row = shape.along_rows ? line : image * shape.height + i, x = shape.along_rows ? i : line % across;
      FLORET_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) add(totals, lane, image, row, x, first + lane);
    }
    for (int term = 0; term < Visit::terms; ++term)
      for (int lane = 0; lane < lanes; ++lane) sums(piece * Visit::terms + term, first + lane) = totals[term][lane];
  }

  FLORET_KERNEL void add(float (*totals)[lanes], int lane, int image, int row, int x, int channel) const {
    float terms[Visit::terms + 1]{};
    visit(Element{std::int64_t{row} * shape.width + x, image, row, image * shape.width + x, channel}, terms);
    for (int term = 0; term < Visit::terms; ++term) totals[term][lane] += terms[term];
  }
};

}  // namespace floret::ops
