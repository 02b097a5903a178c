#pragma once

#include "ops/launch.hpp"
#include "ops/line_kernel.hpp"
#include "ops/ops.hpp"

namespace floret::ops {

/// Whether floret's training kernels take this map: on a tuned path, in fp32 or bf16, and while no plan is recorded.
bool takes_kernels(const Tensor& map);

/// `map` if it is channels-last or a run of channels in such a map, else a copy that is.
Tensor with_pixel_pitch(const Tensor& map);

inline Tensor empty_map_like(const Tensor& map) {
  return at::empty(map.sizes(), map.options(), at::MemoryFormat::ChannelsLast);
}

std::int64_t pixel_pitch(const Tensor& map);

template <class T>
Map<T> map_of(const Tensor& map) {
  return {elements<T>(map), pixel_pitch(map)};
}

/// Of a packed fp32 tensor whose last axis is the channels.
inline ChannelTable table_of(const Tensor& rows) { return {elements<float>(rows), static_cast<int>(rows.size(-1))}; }

enum class Lines { rows, columns };

template <int lanes, class Visit>
Tensor launch_over_lines(const Tensor& map, const Visit& visit, Lines lines) {
  const bool along_rows = lines == Lines::rows;
  const int count = map.size(along_rows ? 2 : 3), length = map.size(along_rows ? 3 : 2), channels = map.size(1);
  const int span = lanes > 1 ? length : Visit::terms > 0 ? 32 : 8, segments = (length + span - 1) / span;
  Tensor sums = at::empty({map.size(0), count, segments, Visit::terms, channels}, map.options().dtype(at::kFloat));
  const OverLines<Visit, lanes> kernel{
      visit, {int(map.size(2)), int(map.size(3)), channels, along_rows, span, segments}, table_of(sums)};
  if constexpr (lanes == 1)
    launch(map.device(), map.size(0) * count, segments * channels, kernel);
  else
    launch_on_cpu(map.size(0) * count, (channels + lanes - 1) / lanes, kernel);
  return sums;
}

/// Visits each element of maps shaped like `map`. Returns the sums as [batch, lines, segments, terms, channels].
template <class Visit>
Tensor over_lines(const Tensor& map, const Visit& visit, Lines lines = Lines::rows) {
  if (wants_fine_items(map) || map.size(1) < 16) return launch_over_lines<1>(map, visit, lines);
  return map.size(1) < 32 ? launch_over_lines<16>(map, visit, lines) : launch_over_lines<32>(map, visit, lines);
}

}  // namespace floret::ops
