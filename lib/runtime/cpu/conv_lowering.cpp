#include "runtime/cpu/conv_lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace floret::runtime::cpu {
namespace {

/// The weights of a 1×1 convolution for those of its input's parts that are coarse, or for those that are not.
plan::Array weights_for_parts(const plan::Array& weight, const std::vector<Part>& parts, bool are_coarse) {
  std::vector<float> chosen;
  const float* next = weight.first.get();
  for (std::int64_t output = 0; output < weight.shape[0]; ++output) {
    for (const Part& part : parts) {
      if (part.is_coarse == are_coarse) chosen.insert(chosen.end(), next, next + part.place.view.channels);
      next += part.place.view.channels;
    }
  }
  const std::int64_t inputs = std::ssize(chosen) / weight.shape[0];
  return plan::Array::of({weight.shape[0], 1, 1, inputs}, std::move(chosen));
}

/// `count` output channels of a grouped convolution from `first`, as a dense one over the inputs of their groups.
plan::Array weights_of_groups(const plan::Array& weight, int group_outputs, int first, int count) {
  const std::int64_t group_inputs = weight.shape[3];
  const std::int64_t taps = weight.shape[1] * weight.shape[2];
  const int first_group = first / group_outputs;
  const std::int64_t inputs = ((first + count - 1) / group_outputs - first_group + 1) * group_inputs;
  std::vector<float> dense(count * taps * inputs);
  for (std::int64_t row = 0; row < count * taps; ++row) {
    const std::int64_t group = (first + row / taps) / group_outputs - first_group;
    std::copy_n(weight.first.get() + (first * taps + row) * group_inputs, group_inputs,
                &dense[row * inputs + group * group_inputs]);
  }
  return plan::Array::of({count, weight.shape[1], weight.shape[2], inputs}, std::move(dense));
}

/// bf16 is multiplied in pairs, and the neighbour of an odd channel may hold anything.
Storage type_for_channels(Storage type, int channels) {
  return type == Storage::bf16 && channels % 2 != 0 ? Storage::fp32 : type;
}

}  // namespace

ConvLowering::ConvLowering(const plan::Plan& plan, const ExecutorOptions& options, WeightCache& cache,
                           const FittedImage* source, Program& program, MapStore& maps)
    : plan_(plan),
      options_(options),
      kernels_(kernels::cpu::kernel_table(options.set)),
      cache_(cache),
      source_(source),
      program_(program),
      maps_(maps),
      input_type_(options.int8_ranges.empty() ? options.float_type : Storage::byte) {}

void ConvLowering::add_step(const PlacedConv& placed, const std::function<Layer(const Conv&)>& make) {
  std::vector<Place> places = placed.inputs;
  if (placed.residual) places.push_back(*placed.residual);
  if (placed.coarse) places.push_back(*placed.coarse);
  places.push_back(placed.output);
  program_.add_step(std::move(places), [placed, make](std::span<const MapView> views) {
    Conv conv = placed.conv;
    conv.inputs.assign(views.begin(), views.begin() + std::ssize(placed.inputs));
    if (placed.residual) conv.residual = views[placed.inputs.size()];
    if (placed.coarse) conv.coarse = views[views.size() - 2];
    conv.output = views.back();
    return make(conv);
  });
}

void ConvLowering::add_conv(const PlacedConv& placed, const std::vector<int>* cells) {
  add_step(placed, [kernels = kernels_, &cache = cache_, cells](const Conv& conv) {
    return cells ? make_direct_conv(kernels, conv, cache, cells) : make_conv(kernels, conv, cache);
  });
}

void ConvLowering::add_stem(const PlacedConv& placed, Storage type) {
  add_step(placed, [kernels = kernels_, &cache = cache_, type, source = source_](const Conv& conv) {
    return make_stem(kernels, conv, cache, type, source);
  });
}

void ConvLowering::emit_input() {
  if (maps_.holds(0)) return;
  const Conv identity{.weight = plan::Array::of({3, 1, 1, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}), .key = "input"};
  add_stem({.conv = identity, .output = maps_.new_place(0, Storage::fp32)}, Storage::fp32);
}

/// Each vector of output channels is a small dense convolution.
void ConvLowering::add_groups(const PlacedConv& placed, int input) {
  const Conv& conv = placed.conv;
  const int outputs = placed.output.view.channels;
  const int group_outputs = outputs / conv.geometry.groups;
  const int slab = group_outputs % kernels_.lanes == 0 ? group_outputs : kernels_.lanes;
  for (int first = 0; first < outputs; first += slab) {
    const int count = std::min(slab, outputs - first);
    PlacedConv part = placed;
    part.conv.weight = weights_of_groups(conv.weight, group_outputs, first, count);
    part.conv.bias = {{count}, {conv.bias.first, conv.bias.first.get() + first}};
    part.conv.geometry.groups = 1;
    part.conv.key += fmt::format("/{}", first);
    const int inputs = part.conv.input_channels();
    const Place whole = maps_.whole(input, type_for_channels(input_type_, inputs));
    part.inputs = {whole.channels(first / group_outputs * conv.input_channels(), inputs)};
    part.output = placed.output.channels(first, count);
    if (placed.residual) part.residual = placed.residual->channels(first, count);
    add_conv(part);
  }
}

/// Upsampling commutes with a 1×1 convolution, so coarse parts are convolved first, at a quarter of the cost.
void ConvLowering::add_dense(PlacedConv placed, int input, const std::vector<int>* cells) {
  std::vector<Part> parts = maps_.parts_of(input);
  const auto coarse_count = std::ranges::count_if(parts, &Part::is_coarse);
  const bool is_pointwise = placed.conv.kernel() == 1 && placed.conv.geometry.stride == 1;
  const bool folds = coarse_count > 0 && coarse_count < std::ssize(parts) && is_pointwise;
  if (coarse_count > 0 && !folds)
    parts = {{maps_.whole(input, type_for_channels(input_type_, plan_.channels(input))), input}};

  Storage type = input_type_;
  for (const Part& part : parts) type = type_for_channels(type, part.place.view.channels);
  PlacedConv coarse{{.key = placed.conv.key + "/coarse"}};
  for (const Part& part : parts) (part.is_coarse ? coarse : placed).inputs.push_back(maps_.converted(part, type));
  if (folds) {
    const MapView& output = placed.output.view;
    coarse.conv.weight = weights_for_parts(placed.conv.weight, parts, true);
    coarse.output = maps_.new_buffer(output.height / 2, output.width / 2, output.channels, Storage::fp32);
    add_conv(coarse);
    placed.conv.weight = weights_for_parts(placed.conv.weight, parts, false);
    placed.coarse = coarse.output;
  }
  add_conv(placed, cells);
}

bool ConvLowering::hand_over(const plan::Node& node, Storage output_type) {
  const MakeLayer make = options_.other_conv ? options_.other_conv(node) : nullptr;
  if (!make) return false;
  std::vector<Place> places{maps_.whole(node.inputs[0], input_type_, true)};
  if (node.inputs.size() > 1) places.push_back(maps_.whole(node.inputs[1], output_type, true));
  places.push_back(maps_.new_place(node.outputs[0], output_type));
  program_.add_step(std::move(places), make);
  return true;
}

void ConvLowering::emit(const plan::Node& node, Storage output_type, const std::vector<int>* cells) {
  const int input = node.inputs[0];
  const int output = node.outputs[0];
  const bool has_residual = node.inputs.size() > 1;
  const bool is_stem = input == 0 && node.geometry.is_dense() && !has_residual;
  if (!is_stem && std::ranges::count(node.inputs, 0) > 0) emit_input();
  if (!is_stem && !cells && hand_over(node, output_type)) return;

  PlacedConv placed{{.weight = node.weight,
                     .bias = node.bias,
                     .geometry = node.geometry,
                     .activation = node.activation,
                     .key = fmt::format("{} {}", output, plan_.values[output].name)}};
  if (has_residual) placed.residual = maps_.whole(node.inputs[1], output_type);
  placed.output = maps_.new_place(output, output_type);
  if (is_stem) return add_stem(placed, input_type_);
  if (node.geometry.groups > 1) return add_groups(placed, input);
  add_dense(placed, input, cells);
}

}  // namespace floret::runtime::cpu
