#pragma once

#include "kernels/visits.hpp"
#include "ops/launch.hpp"
#include "ops/ops.hpp"

namespace floret::ops {

/// Whether floret's kernels take this map: on the tuned path, while no plan is recorded, and in fp32, bf16 or, on a
/// GPU, fp16.
bool takes_kernels(const Tensor& map);

/// Whether kernels visit it by Runs.
inline bool takes_runs(const Tensor& map) { return map.is_cuda() && map.size(1) % kernels::run_length == 0; }

/// Whether kernels can address it: it is channels-last, or some channels of such a map, and its Runs are aligned.
bool has_pixel_pitch(const Tensor& map);

/// `map` if that holds, else a copy for which it does.
Tensor with_pixel_pitch(const Tensor& map);

inline Tensor empty_map(at::IntArrayRef shape, at::TensorOptions options) {
  return at::empty(shape, options, at::MemoryFormat::ChannelsLast);
}

inline Tensor empty_map_like(const Tensor& map) { return empty_map(map.sizes(), map.options()); }

std::int64_t pixel_pitch(const Tensor& map);

template <class T>
kernels::Map<T> map_of(const Tensor& map) {
  return {elements<T>(map), pixel_pitch(map)};
}

inline kernels::MapShape shape_of(at::IntArrayRef sizes) { return {int(sizes[2]), int(sizes[3]), int(sizes[1])}; }

/// Of a packed fp32 tensor whose last axis is the channels.
inline kernels::ChannelTable table_of(const Tensor& rows) {
  return {elements<float>(rows), static_cast<int>(rows.size(-1))};
}

/// The groups of pixels that are summed apart.
enum class SumBy { row, column, image, batch };

std::int64_t group_count(const Tensor& map, SumBy by);
kernels::SumLayout sum_layout(const Tensor& map, SumBy by);

/// Returns the sums as [lines, terms, channels].
template <class Visit>
Tensor visit_lines_on_cpu(const Tensor& map, const Visit& visit, bool along_rows) {
  const std::int64_t lines = map.size(0) * map.size(along_rows ? 2 : 3);
  const int channels = map.size(1);
  Tensor sums = at::empty({lines, Visit::terms, channels}, at::kFloat);
  const auto with_lanes = [&]<int lanes>() {
    const kernels::VisitRowsOrColumns<Visit, lanes> kernel{visit, shape_of(map.sizes()), along_rows, table_of(sums)};
    launch_on_cpu(lines, (channels + lanes - 1) / lanes, kernel);
  };
  if (channels >= 32)
    with_lanes.template operator()<32>();
  else if (channels >= 16)
    with_lanes.template operator()<16>();
  else
    with_lanes.template operator()<1>();
  return sums;
}

/// Visits each element of maps of that shape.
template <class Visit>
void visit_on_gpu(at::Device device, at::IntArrayRef sizes, const Visit& visit) {
  const std::int64_t count = c10::multiply_integers(sizes);
  if (sizes[1] % kernels::run_length == 0)
    launch_on_gpu(device, count / kernels::run_length,
                  kernels::VisitElements<Visit, kernels::Run>{visit, shape_of(sizes)});
  else
    launch_on_gpu(device, count, kernels::VisitElements<Visit, kernels::Element>{visit, shape_of(sizes)});
}

/// Visits each element of maps shaped like `map`.
template <class Visit>
void visit_elements(const Tensor& map, const Visit& visit) {
  if (map.is_cuda())
    visit_on_gpu(map.device(), map.sizes(), visit);
  else
    visit_lines_on_cpu(map, visit, true);
}

/// Likewise, and returns the visits' sums as [groups, parts, terms, channels], with the parts still to be added.
template <class Visit>
Tensor partial_sums(const Tensor& map, const Visit& visit, SumBy by) {
  const std::int64_t groups = group_count(map, by);
  if (!map.is_cuda())
    return visit_lines_on_cpu(map, visit, by != SumBy::column).view({groups, -1, Visit::terms, map.size(1)});

  const kernels::SumLayout layout = sum_layout(map, by);
  Tensor sums = at::empty({groups, layout.parts, Visit::terms, map.size(1)}, map.options().dtype(at::kFloat));
  const std::int64_t blocks = groups * layout.parts * layout.tiles;
  if (takes_runs(map))
    launch_blocks_on_gpu(map.device(), blocks,
                         kernels::SumElements<Visit, kernels::Run>{visit, layout, table_of(sums)});
  else
    launch_blocks_on_gpu(map.device(), blocks,
                         kernels::SumElements<Visit, kernels::Element>{visit, layout, table_of(sums)});
  return sums;
}

/// The visits' sums, as [groups, terms, channels].
template <class Visit>
Tensor sum_visits(const Tensor& map, const Visit& visit, SumBy by) {
  const Tensor sums = partial_sums(map, visit, by);
  return sums.size(1) == 1 ? sums.select(1, 0) : sums.sum(1);
}

/// Calls `finish(channel, totals)` with the visits' sums over the whole batch.
template <class Visit, class Finish>
void sum_batch_then(const Tensor& map, const Visit& visit, const Finish& finish) {
  // The CPU has a part for each row, which ATen adds faster than a serial block does.
  const Tensor sums = map.is_cuda() ? partial_sums(map, visit, SumBy::batch)[0] : sum_visits(map, visit, SumBy::batch);
  constexpr int each = kernels::TotalParts<Finish>::channels_per_block;
  launch_blocks(map.device(), (map.size(1) + each - 1) / each,
                kernels::TotalParts<Finish>{table_of(sums), int(sums.size(0)), finish});
}

}  // namespace floret::ops
