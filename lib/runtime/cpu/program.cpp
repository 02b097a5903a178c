#include "runtime/cpu/program.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/parallel.hpp"

namespace floret::runtime::cpu {

Place Place::channels(int from, int count) const {
  Place part = *this;
  part.first += from;
  part.view.channels = count;
  return part;
}

Place Program::allocate(const MapView& view) {
  const std::int64_t bytes = std::int64_t{view.pixels()} * view.pitch;
  buffers_.push_back({.bytes = static_cast<std::int64_t>(in_whole_lines(bytes) + cache_line_bytes)});  // for overreads
  return {static_cast<int>(buffers_.size()) - 1, 0, view};
}

void Program::mark_live(const Place& place, int step) {
  Buffer& buffer = buffers_[place.buffer];
  buffer.first_step = std::min(buffer.first_step, step);
  buffer.last_step = std::max(buffer.last_step, step);
}

int Program::add_step(std::vector<Place> places, MakeLayer make) {
  for (const Place& place : places) mark_live(place, step_count());
  steps_.push_back({std::move(places), std::move(make), {}});
  return step_count() - 1;
}

/// Each buffer takes the lowest gap among those placed before it that are live at the same time.
std::int64_t Program::lay_out_buffers() {
  std::vector<const Buffer*> by_offset;
  std::int64_t total = 0;
  for (Buffer& buffer : buffers_) {
    for (const Buffer* other : by_offset) {
      if (other->last_step < buffer.first_step || other->first_step > buffer.last_step) continue;
      if (other->offset >= buffer.offset + buffer.bytes) break;
      buffer.offset = std::max(buffer.offset, other->offset + other->bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, buffer.offset, {}, &Buffer::offset), &buffer);
    total = std::max(total, buffer.offset + buffer.bytes);
  }
  return total;
}

void Program::link(const std::vector<Place>& outputs, int threads) {
  for (const Place& output : outputs) mark_live(output, step_count());
  const std::uint64_t total = lay_out_buffers();
  if (total > limits::map_bytes)
    reject("at this input size the network's maps take {} GiB, and the limit is {}", total >> 30U,
           limits::map_bytes >> 30U);
  arena_ = AlignedBytes(total);

  const auto make_layer = [&](std::size_t index) {  // most of which is packing weights
    Step& step = steps_[index];
    std::vector<MapView> views(step.places.size());
    std::ranges::transform(step.places, views.begin(), [&](const Place& place) { return view(place); });
    step.layer = step.make(views);
    step.make = nullptr;
  };
  parallel_for(steps_.size(), make_layer, threads);
  std::size_t scratch_bytes = 0;
  for (const Step& step : steps_) scratch_bytes = std::max(scratch_bytes, step.layer.scratch_bytes);
  team_ = std::make_unique<Team>(threads, scratch_bytes);
}

MapView Program::view(const Place& place) const {
  MapView result = place.view;
  result.data = arena_.data() + buffers_[place.buffer].offset + place.first * bytes_of(result.type);
  return result;
}

void Program::run(int first, int end) {
  for (int step = first; step < end; ++step) steps_[step].layer.run(*team_);
}

}  // namespace floret::runtime::cpu
