#include "plan/stored_tensor.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "kernels/bf16.hpp"
#include "plan/stored_plan.hpp"

namespace floret::plan {
namespace {

using Entry = formats::Safetensors::Entry;

/// From [outputs, inputs, taps] to [outputs, taps, inputs].
template <class T>
std::vector<float> transposed_values(const Entry& entry, std::int64_t inputs, std::int64_t taps) {
  std::vector<float> values(entry.bytes.size() / sizeof(T));
  for (std::size_t first = 0; first < values.size(); first += inputs * taps) {
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      for (std::int64_t input = 0; input < inputs; ++input) {
        T stored{};
        std::memcpy(&stored, entry.bytes.data() + (first + input * taps + tap) * sizeof(T), sizeof(T));
        if constexpr (std::is_enum_v<T>)
          values[first + tap * inputs + input] = kernels::widened(stored);
        else
          values[first + tap * inputs + input] = stored;
      }
    }
  }
  return values;
}

Array read_entry(const formats::Safetensors& file, const std::string& name) {
  static const std::map<std::string, std::vector<float> (*)(const Entry&, std::int64_t, std::int64_t)> readers{
      {"F32", transposed_values<float>},
      {"F16", transposed_values<kernels::Fp16>},
      {"BF16", transposed_values<kernels::Bf16>},
      {"I8", transposed_values<std::int8_t>}};
  if (!file.tensors.contains(name)) reject("the tensor {} is missing", printable(name));
  const Entry& entry = file.tensors.at(name);
  if (!readers.contains(entry.type)) reject("the tensor {} has the type {}", printable(name), entry.type);
  if (entry.bytes.empty()) reject("the tensor {} is empty", printable(name));
  const std::vector<std::int64_t>& shape = entry.shape;
  if (shape.size() != 4) return Array::of(shape, readers.at(entry.type)(entry, 1, 1));
  return Array::of({shape[0], shape[2], shape[3], shape[1]},
                   readers.at(entry.type)(entry, shape[1], shape[2] * shape[3]));
}

}  // namespace

Array read_array(const formats::Safetensors& file, const std::string& name) {
  Array array = read_entry(file, name);
  if (file.tensors.at(name).type == "I8") {
    const Array steps = read_entry(file, name + steps_suffix);
    if (array.shape.size() != 4 || std::ssize(steps.values()) != array.shape[0])
      reject("the int8 tensor {} lacks a step for each output channel", printable(name));
    std::vector<float> values(array.values().begin(), array.values().end());
    const std::size_t length = values.size() / array.shape[0];
    for (std::int64_t channel = 0; channel < array.shape[0]; ++channel)
      for (float& value : std::span(values).subspan(channel * length, length)) value *= steps.first.get()[channel];
    array = Array::of(array.shape, std::move(values));
  }
  const auto is_finite = [](float value) { return std::abs(value) <= std::numeric_limits<float>::max(); };
  if (std::ranges::count_if(array.values(), is_finite) != std::ssize(array.values()))
    reject("the tensor {} holds values that are not finite", printable(name));
  return array;
}

}  // namespace floret::plan
