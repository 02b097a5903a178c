#include "eval/cpu/program.hpp"

namespace floret::eval::cpu {

Place Place::channels(int from, int count, Quantisation quantisation) const {
  Place part = *this;
  part.first += from;
  part.view.channels = count;
  part.view.quantisation = quantisation;
  return part;
}

Place Program::allocate(MapView view) {
  constexpr std::int64_t line = 64;
  view.pitch = view.channels;
  buffers_.push_back({.bytes = (view.pixels() * view.channels * view.element_bytes() / line + 1) * line});
  return {static_cast<int>(buffers_.size()) - 1, 0, view};
}

void Program::mark_live(const Place& place, int step) {
  Buffer& buffer = buffers_[place.buffer];
  buffer.first_step = std::min(buffer.first_step, step);
  buffer.last_step = std::max(buffer.last_step, step);
}

void Program::add_step(Kernel kernel, std::vector<Place> places) {
  for (const Place& place : places) mark_live(place, static_cast<int>(steps_.size()));
  steps_.push_back({std::move(kernel), std::move(places), {}});
}

void Program::link(const Place& input, const std::vector<Place>& outputs) {
  mark_live(input, 0);
  for (const Place& output : outputs) mark_live(output, static_cast<int>(steps_.size()));

  // Each buffer takes the lowest gap among those placed before it that are live at the same time.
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
  memory_ = at::empty(total, at::kByte);
  for (Step& step : steps_)
    for (const Place& place : step.places) step.views.push_back(view(place));
}

MapView Program::view(const Place& place) const {
  MapView result = place.view;
  result.data = static_cast<std::byte*>(memory_.data_ptr()) + buffers_[place.buffer].offset +
                place.first * result.element_bytes();
  return result;
}

void Program::run() const {
  for (const Step& step : steps_) step.kernel(step.views);
}

}  // namespace floret::eval::cpu
