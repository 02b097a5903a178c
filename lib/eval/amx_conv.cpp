#include "eval/amx_conv.hpp"

#ifdef FLORET_ONEDNN

#include <dnnl.hpp>

#include <numeric>

#include "runtime/cpu/packed_weights.hpp"

namespace floret::eval {
namespace {

using dnnl::memory;
using runtime::cpu::MapView;
using runtime::cpu::Quantisation;
using runtime::cpu::Storage;
using DnnlArguments = std::unordered_map<int, memory>;
using DnnlLayout = memory::format_tag;

const dnnl::engine& the_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory::data_type dnnl_type(Storage type) {
  using enum memory::data_type;
  return std::array{f32, bf16, u8}.at(static_cast<int>(type));
}

memory::desc as_image(const MapView& map) {
  return {{1, map.channels, map.height, map.width}, dnnl_type(map.type), DnnlLayout::nhwc};
}

memory::desc as_vector(std::int64_t length, memory::data_type type) { return {{length}, type, DnnlLayout::a}; }

/// A copy that oneDNN owns, in the layout that a kernel wants.
memory reordered(const void* values, const memory::desc& from, const memory::desc& to) {
  memory source(from, the_engine(), const_cast<void*>(values));
  memory result(to, the_engine());
  dnnl::stream stream(the_engine());
  dnnl::reorder(source, result).execute(stream, source, result);
  stream.wait();
  return result;
}

/// The activation, the residual sum, and the mapping on to the output's bytes.
dnnl::post_ops finishing_steps(const plan::Node& conv, std::span<const MapView> maps) {
  dnnl::post_ops steps;
  Quantisation current;
  const auto move_to = [&](Quantisation next) {
    const float ratio = current.scale / next.scale;
    if (ratio != 1 || current.zero != next.zero)
      steps.append_eltwise(dnnl::algorithm::eltwise_linear, ratio, next.zero - ratio * current.zero);
  };
  if (conv.activation == Activation::silu) steps.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
  if (conv.activation == Activation::relu) steps.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  if (conv.inputs.size() > 1) {
    move_to({maps[1].quantisation.scale, 0});
    steps.append_binary(dnnl::algorithm::binary_add, as_image(maps[1]));
    current = maps[1].quantisation;
  }
  move_to(maps.back().quantisation);
  return steps;
}

/// Rounds the weights for an input of bytes, and tells the kernel their steps and the input's zero.
void quantise(std::span<float> weights, int outputs, Quantisation input, dnnl::primitive_attr& attributes,
              DnnlArguments& arguments) {
  const int largest_level = kernels::cpu::kernel_table(instruction_set()).largest_int8_weight;
  const std::size_t length = weights.size() / outputs;
  std::vector<float> steps(outputs);
  for (int channel = 0; channel < outputs; ++channel)
    steps[channel] =
        input.scale * runtime::cpu::round_to_levels(weights.subspan(channel * length, length), largest_level);
  const memory::desc floats = as_vector(outputs, memory::data_type::f32);
  attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 1);
  arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] = reordered(steps.data(), floats, floats);
  const memory::desc integer = as_vector(1, memory::data_type::s32);
  attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
  arguments[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] = reordered(&input.zero, integer, integer);
}

runtime::cpu::Layer make_onednn_conv(const plan::Node& conv, std::span<const MapView> maps) {
  const MapView& input = maps.front();
  const MapView& output = maps.back();
  const bool is_int8 = input.type == Storage::byte;
  DnnlArguments arguments;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // its own would tie the kernel to this thread
  const dnnl::post_ops steps = finishing_steps(conv, maps);
  attributes.set_post_ops(steps);
  std::vector<float> weights(conv.weight.values().begin(), conv.weight.values().end());
  if (is_int8) quantise(weights, output.channels, input.quantisation, attributes, arguments);

  const memory::dims shape{output.channels, input.channels, conv.kernel(), conv.kernel()};
  const memory::desc any_weights(shape, is_int8 ? memory::data_type::s8 : dnnl_type(input.type), DnnlLayout::any);
  const memory::desc bias = as_vector(output.channels, memory::data_type::f32);
  const memory::dims padding(2, conv.geometry.padding);
  const dnnl::convolution_forward::primitive_desc description(
      the_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, as_image(input),
      any_weights, bias, as_image(output), memory::dims(2, conv.geometry.stride), padding, padding, attributes);
  arguments[DNNL_ARG_WEIGHTS] =
      reordered(weights.data(), {shape, memory::data_type::f32, DnnlLayout::ohwi}, description.weights_desc());
  arguments[DNNL_ARG_BIAS] = reordered(conv.bias.first.get(), bias, bias);
  arguments[DNNL_ARG_SCRATCHPAD] = memory(description.scratchpad_desc(), the_engine());
  const auto bind = [&](int slot, const MapView& map) {
    arguments[slot] = memory(as_image(map), the_engine(), map.data);
  };
  bind(DNNL_ARG_SRC, input);
  bind(DNNL_ARG_DST, output);
  for (int i = 0; i < steps.len(); ++i)
    if (steps.kind(i) == dnnl::primitive::kind::binary)
      bind(DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1, maps[1]);
  return {[primitive = dnnl::primitive(description), arguments = std::move(arguments),
           stream = dnnl::stream(the_engine())](runtime::cpu::Team& /*team*/) mutable {
    primitive.execute(stream, arguments);
    stream.wait();
  }};
}

}  // namespace

runtime::cpu::MakeLayer conv_through_onednn(const plan::Node& conv) {
  constexpr int matrix_side = 16;  // which is also a whole vector, so that such maps have no padding
  const auto fills_matrices = [](std::int64_t channels) {
    return channels > matrix_side && channels % matrix_side == 0;
  };
  if (!conv.geometry.is_dense() || !fills_matrices(conv.weight.shape[0]) || !fills_matrices(conv.weight.shape[3]))
    return nullptr;
  return [conv](std::span<const MapView> maps) { return make_onednn_conv(conv, maps); };
}

}  // namespace floret::eval

#endif
