#include "runtime/cpu/map_store.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "runtime/cpu/map_layers.hpp"

namespace floret::runtime::cpu {
namespace {

/// A value of more parts is copied together, since each costs a convolution a little.
constexpr std::size_t most_parts = 16;

/// Represents 0 exactly, as padding needs.
Quantisation covering(std::array<float, 2> range) {
  constexpr float least_high = 1e-6F;  // a map of zeros still needs a scale
  const float low = std::min(range[0], 0.F);
  const float high = std::max(range[1], least_high);
  const float scale = (high - low) / 255;
  return {scale, static_cast<int>(std::lround(-low / scale)) + std::numeric_limits<kernels::cpu::Byte>::min()};
}

std::vector<Part> channels_of(const std::vector<Part>& parts, int first, int count) {
  std::vector<Part> chosen;
  for (const Part& part : parts) {
    const int begin = std::max(first, 0);
    const int end = std::min(first + count, part.place.view.channels);
    if (begin < end) chosen.push_back({part.place.channels(begin, end - begin), part.value, part.is_coarse});
    first -= part.place.view.channels;
  }
  return chosen;
}

}  // namespace

MapStore::MapStore(const plan::Plan& plan, const ExecutorOptions& options, Program& program)
    : plan_(plan), ranges_(options.int8_ranges), kernels_(kernels::cpu::kernel_table(options.set)), program_(program) {}

Quantisation MapStore::quantisation_of(int value, Storage type) const {
  if (type != Storage::byte) return {};
  const auto range = ranges_.find(plan_.values[value].name);
  if (range == ranges_.end()) reject("the int8 calibration has no range for {}", printable(plan_.values[value].name));
  return covering(range->second);
}

Place MapStore::new_buffer(int height, int width, int channels, Storage type, Quantisation quantisation) {
  return program_.allocate(
      {nullptr, type, height, width, channels, kernels_.padded(channels) * bytes_of(type), quantisation});
}

Place MapStore::new_place(int value, Storage type) {
  const std::vector<std::int64_t>& shape = plan_.values[value].shape;
  const Place place = new_buffer(int(shape[2]), int(shape[3]), int(shape[1]), type, quantisation_of(value, type));
  parts_.try_emplace(value, std::vector{Part{place, value}});
  copies_.emplace(std::pair{value, type}, place);
  return place;
}

void MapStore::rearrange(const plan::Node& node) {
  const int output = node.outputs[0];
  std::vector<Part> parts;
  for (const int input : node.inputs) {
    const bool is_coarse = std::ranges::any_of(parts_of(input), &Part::is_coarse);
    if (parts_of(input).size() > most_parts || (node.op == plan::Op::upsample && is_coarse))
      parts.push_back({whole(input), input});
    else
      std::ranges::copy(parts_of(input), std::back_inserter(parts));
  }
  if (node.op == plan::Op::slice) parts = channels_of(parts, node.first_channel, plan_.channels(output));
  if (node.op == plan::Op::upsample)
    for (Part& part : parts) part.is_coarse = true;
  parts_[output] = std::move(parts);
}

void MapStore::add_join(std::vector<Place> parts, const Place& whole) {
  parts.push_back(whole);
  program_.add_step(std::move(parts), [kernels = kernels_](std::span<const MapView> maps) {
    return make_join(kernels, maps.first(maps.size() - 1), maps.back());
  });
}

Place MapStore::whole(int value, Storage type, bool is_packed) {
  if (const auto copy = copies_.find({value, type}); copy != copies_.end()) return copy->second;
  const std::vector<Part>& parts = parts_of(value);
  if (!is_packed && parts.size() == 1 && !parts[0].is_coarse && parts[0].place.view.type == type) return parts[0].place;
  std::vector<Place> places(parts.size());
  std::ranges::transform(parts, places.begin(), &Part::place);
  const Place place = new_place(value, type);
  add_join(std::move(places), place);
  return place;
}

Place MapStore::converted(const Part& part, Storage type) {
  const MapView& view = part.place.view;
  if (view.type == type) return part.place;
  if (view.channels == plan_.channels(part.value)) return whole(part.value, type);
  const Place place = new_buffer(view.height, view.width, view.channels, type, quantisation_of(part.value, type));
  add_join({part.place}, place);
  return place;
}

}  // namespace floret::runtime::cpu
