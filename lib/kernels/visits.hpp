#pragma once

// Ways to visit every element of channels-last maps, and to sum what the visits give without atomics. A visit is a
// functor with `terms`, the number of sums, and `operator()(At, ValueAt<At>* terms)`, where `At` is Element or Run.

#include "kernels/run.hpp"

namespace floret::kernels {

struct MapShape {
  int height, width, channels;

  template <class At>
  FLORET_KERNEL At place(unsigned pixel, int channel) const {
    const int row = pixel / width;
    const int image = unsigned(row) / height;
    const int x = pixel - row * width;
    return At{Element{pixel, image, row, image * width + x, channel}};
  }
};

/// The CPU's way. An item is `lanes` channels of a row or a column. The last may overlap the one before, so a visit
/// must not write what it reads.
template <class Visit, int lanes>
struct VisitRowsOrColumns {
  Visit visit;
  MapShape shape;
  bool along_rows;
  ChannelTable sums;  ///< [lines, terms, channels]

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const unsigned chunks = (shape.channels + lanes - 1) / lanes;
    const int line = static_cast<unsigned>(item) / chunks;
    const int first = lesser<int>(static_cast<unsigned>(item) % chunks * lanes, shape.channels - lanes);
    const int across = along_rows ? shape.height : shape.width;
    const int length = along_rows ? shape.width : shape.height;
    const int image = line / across;
    float totals[Visit::terms + 1][lanes]{};
    for (int i = 0; i < length; ++i) {
      const int row = along_rows ? line : image * shape.height + i;
      const int x = along_rows ? i : line % across;
      FLORET_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) add(totals, lane, image, row, x, first + lane);
    }
    for (int term = 0; term < Visit::terms; ++term)
      for (int lane = 0; lane < lanes; ++lane)
        sums.entry(line * Visit::terms + term, first + lane) = totals[term][lane];
  }

  FLORET_KERNEL void add(float (*totals)[lanes], int lane, int image, int row, int x, int channel) const {
    float terms[Visit::terms + 1]{};
    visit(Element{std::int64_t{row} * shape.width + x, image, row, image * shape.width + x, channel}, terms);
    for (int term = 0; term < Visit::terms; ++term) totals[term][lane] += terms[term];
  }
};

/// The GPU's way for a visit without sums. An item is one Element or Run, so neighbouring threads move neighbouring
/// bytes.
template <class Visit, class At>
struct VisitElements {
  Visit visit;
  MapShape shape;

  FLORET_KERNEL void operator()(std::int64_t item) const {
    const unsigned chunks = shape.channels / At::channels;
    const auto index = static_cast<unsigned>(item);
    visit(shape.place<At>(index / chunks, index % chunks * At::channels), static_cast<ValueAt<At>*>(nullptr));
  }
};

/// How a GPU's blocks share a sum. The pixels fall into groups that are summed apart, each group into parts, and the
/// channels into tiles. A block takes one tile of one part, with a thread for each of some chunks of some pixels.
struct SumLayout {
  static constexpr int threads = 256;

  MapShape map;
  bool by_column;  ///< Else a group's pixels follow each other
  int group_pixels, part_pixels, parts;
  int tile_chunks, tiles;

  FLORET_KERNEL int pixels_at_once() const { return threads / tile_chunks; }

  FLORET_KERNEL unsigned pixel_of(int group, int i) const {
    if (!by_column) return group * group_pixels + i;
    return (group / map.width * map.height + i) * map.width + group % map.width;
  }
};

/// The GPU's way for a visit with sums.
template <class Visit, class At>
struct SumElements {
  static constexpr int threads = SumLayout::threads;
  struct Shared {
    float totals[Visit::terms][threads * At::channels];
  };

  Visit visit;
  SumLayout layout;
  ChannelTable sums;  ///< [groups, parts, terms, channels]

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& shared) const {
    const int part = block.index / layout.tiles;  // numbered through the groups
    const int tile_channels = layout.tile_chunks * At::channels;
    const int first_channel = block.index % layout.tiles * tile_channels;
    const int pixels_at_once = layout.pixels_at_once();

    block.for_each(pixels_at_once * layout.tile_chunks, [&](int thread) {
      const int channel = first_channel + thread % layout.tile_chunks * At::channels;
      ValueAt<At> totals[Visit::terms]{};
      if (channel < layout.map.channels) add_pixels(part, thread / layout.tile_chunks, channel, totals);
      for (int term = 0; term < Visit::terms; ++term)
        for (int lane = 0; lane < At::channels; ++lane)
          shared.totals[term][thread * At::channels + lane] = lane_of(totals[term], lane);
    });

    block.for_each(Visit::terms * tile_channels, [&](int i) {
      const int term = i / tile_channels;
      const int channel = i % tile_channels;
      if (first_channel + channel >= layout.map.channels) return;
      float total = 0;
      for (int pixel = 0; pixel < pixels_at_once; ++pixel)
        total += shared.totals[term][pixel * tile_channels + channel];
      sums.entry(part * Visit::terms + term, first_channel + channel) = total;
    });
  }

  FLORET_KERNEL void add_pixels(int part, int first, int channel, ValueAt<At>* totals) const {
    const int group = part / layout.parts;
    const int begin = part % layout.parts * layout.part_pixels;
    const int end = lesser(begin + layout.part_pixels, layout.group_pixels);
    const int step = layout.pixels_at_once();
    FLORET_OVERLAP_LOADS
    for (int i = begin + first; i < end; i += step) {
      ValueAt<At> terms[Visit::terms];
      visit(layout.map.place<At>(layout.pixel_of(group, i), channel), terms);
      for (int term = 0; term < Visit::terms; ++term) totals[term] = totals[term] + terms[term];
    }
  }
};

/// Adds up the parts of one group's sums, and calls `finish(channel, totals)`. A block takes `channels_per_block`.
template <class Finish>
struct TotalParts {
  static constexpr int threads = 256;
  static constexpr int channels_per_block = 8;
  static constexpr int shares = threads / channels_per_block;
  struct Shared {
    float totals[Finish::terms][shares][channels_per_block];
  };

  ChannelTable sums;  ///< [parts, terms, channels]
  int parts;
  Finish finish;

  template <class Block>
  FLORET_KERNEL void operator()(const Block& block, Shared& shared) const {
    const int first = block.index * channels_per_block;
    const int channels = lesser(sums.channels - first, int{channels_per_block});
    const int busy_shares = lesser(parts, int{shares});

    block.for_each(busy_shares * channels, [&](int i) {
      const int share = i / channels;
      const int channel = i % channels;
      float totals[Finish::terms]{};
      FLORET_OVERLAP_LOADS
      for (int part = share; part < parts; part += shares)
        for (int term = 0; term < Finish::terms; ++term)
          totals[term] += sums.entry(part * Finish::terms + term, first + channel);
      for (int term = 0; term < Finish::terms; ++term) shared.totals[term][share][channel] = totals[term];
    });

    block.for_each(channels, [&](int channel) {
      float totals[Finish::terms]{};
      for (int share = 0; share < busy_shares; ++share)
        for (int term = 0; term < Finish::terms; ++term) totals[term] += shared.totals[term][share][channel];
      finish(first + channel, totals);
    });
  }
};

}  // namespace floret::kernels
