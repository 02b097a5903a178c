#include "eval/cpu/primitives.hpp"

#include <dnnl.hpp>

#include "eval/cpu/cpu_backend.hpp"
#include "eval/cpu/direct_conv.hpp"
#include "eval/cpu/quantised_weights.hpp"

namespace floret::eval::cpu {
namespace {

using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;
using Layout = memory::format_tag;

const dnnl::engine& the_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

bool has_isa(dnnl::cpu_isa isa) { return (int(dnnl::get_effective_cpu_isa()) & int(isa)) == int(isa); }

memory::data_type dnnl_type(at::ScalarType type) {
  using enum memory::data_type;
  static const std::map<at::ScalarType, memory::data_type> types{
      {at::kFloat, f32}, {at::kBFloat16, bf16}, {at::kByte, u8}, {at::kChar, s8}, {at::kInt, s32}};
  return types.at(type);
}

memory::desc as_image(const MapView& map) {
  return {{1, map.channels, map.height, map.width}, dnnl_type(map.type), Layout::nhwc};
}

memory::desc as_matrix(const MapView& map) {
  return {{map.pixels(), map.channels}, dnnl_type(map.type), {map.pitch, 1}};
}

memory::desc layout_of(const Tensor& tensor) {
  return {tensor.sizes().vec(), dnnl_type(tensor.scalar_type()), tensor.strides().vec()};
}

/// A copy that oneDNN owns, in the layout that a kernel wants.
memory packed(const Tensor& tensor, const memory::desc& layout) {
  memory source(layout_of(tensor), the_engine(), tensor.data_ptr());
  memory result(layout, the_engine());
  dnnl::stream stream(the_engine());
  dnnl::reorder(source, result).execute(stream, source, result);
  stream.wait();
  return result;
}

/// `slots` are the arguments that the kernel's maps fill, in order.
Kernel kernel_of(const dnnl::primitive_desc& description, Arguments arguments, std::vector<int> slots) {
  for (const int slot : slots)
    arguments[slot] = memory(description.query_md(dnnl::query::exec_arg_md, slot), the_engine(), DNNL_MEMORY_NONE);
  // oneDNN's own scratch memory would tie the kernel to the thread that made it.
  arguments[DNNL_ARG_SCRATCHPAD] = memory(description.scratchpad_desc(), the_engine());
  return [primitive = dnnl::primitive(description), arguments = std::move(arguments), slots = std::move(slots),
          stream = dnnl::stream(the_engine())](const std::vector<MapView>& maps) mutable {
    for (std::size_t i = 0; i < slots.size(); ++i) arguments.at(slots[i]).set_data_handle(maps[i].data);
    primitive.execute(stream, arguments);
    stream.wait();
  };
}

dnnl::primitive_attr own_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

struct ConvWeights {
  Tensor weight, bias, scales;
};

ConvWeights float_weights(const plan::Node& conv) {
  const auto [weight, bias] = ops::tensors_of(conv);
  return {weight, bias, {}};
}

ConvWeights int8_weights(const plan::Node& conv, const std::vector<Quantisation>& channels) {
  // Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
  const bool has_vnni = has_isa(dnnl::cpu_isa::avx512_core_vnni) || has_isa(dnnl::cpu_isa::avx2_vnni);
  const auto [levels, steps, offset] = quantised(conv, channels, has_vnni ? 127 : 63);
  const Tensor bias = ops::tensors_of(conv).bias;
  return {levels, conv.geometry.padding == 0 ? bias - offset : bias, steps};  // oneDNN pads with zeros
}

/// oneDNN is left with fp32, with groups and dilation, with older processors, and with those whose matrix units outrun
/// AVX-512.
bool prefers_direct(const plan::Node& conv, at::ScalarType type) {
  return has_direct_conv && conv.geometry.is_dense() && type != at::kFloat &&
         has_isa(dnnl::cpu_isa::avx512_core_bf16) && !has_isa(dnnl::cpu_isa::avx512_core_amx);
}

/// The activation, the residual sum, and the mapping on to the output's bytes.
dnnl::post_ops finishing_steps(const plan::Node& conv, const std::vector<MapView>& maps) {
  const auto stored = [](const MapView& map) { return map.type == at::kByte ? map.quantisation : Quantisation{}; };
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
    move_to({stored(maps[1]).scale, 0});
    steps.append_binary(dnnl::algorithm::binary_add, as_image(maps[1]));
    current = stored(maps[1]);
  }
  move_to(stored(maps.back()));
  return steps;
}

}  // namespace

bool supports(at::ScalarType type) {
  return type == at::kFloat || (type == at::kBFloat16 && has_isa(dnnl::cpu_isa::avx512_core));
}

bool is_pointwise(const plan::Node& conv) {
  return conv.kernel() == 1 && conv.geometry.stride == 1 && conv.geometry.is_dense() && conv.inputs.size() == 1;
}

bool needs_dense_maps(const plan::Node& conv, at::ScalarType input_type) {
  return !is_pointwise(conv) && !prefers_direct(conv, input_type);
}

Kernel make_conv(const plan::Node& conv, const std::vector<MapView>& maps,
                 const std::vector<Quantisation>& input_channels) {
  const MapView& input = maps.front();
  const MapView& output = maps.back();
  if constexpr (has_direct_conv) {
    if (prefers_direct(conv, input.type)) return make_direct_conv(conv, maps, input_channels);
  }
  const bool is_int8 = input.type == at::kByte;
  const bool as_product = !input.is_dense() || !output.is_dense();
  auto [weight, bias, scales] = is_int8 ? int8_weights(conv, input_channels) : float_weights(conv);
  if (as_product) {
    weight = weight.flatten(1).t();
    bias = bias.unsqueeze(0);
  }
  const bool is_grouped = conv.geometry.groups > 1;
  if (is_grouped) weight = weight.unflatten(0, {conv.geometry.groups, -1});

  Arguments arguments;
  dnnl::primitive_attr attributes = own_scratch();
  const dnnl::post_ops steps = finishing_steps(conv, maps);
  attributes.set_post_ops(steps);
  if (is_int8) {
    int output_axes = as_product ? 0b10 : 0b01;  // a bit for each axis of the weight that counts output channels
    if (is_grouped) output_axes = 0b11;
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, output_axes);
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] = packed(scales, layout_of(scales));
  }
  if (is_int8 && conv.geometry.padding > 0 && input_channels[0].zero != 0) {
    const Tensor zero = at::full({1}, input_channels[0].zero, at::kInt);
    attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    arguments[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] = packed(zero, layout_of(zero));
  }

  const memory::desc any_weights(weight.sizes().vec(), dnnl_type(is_int8 ? at::kChar : input.type), Layout::any);
  const memory::dims stride(2, conv.geometry.stride);
  const memory::dims padding(2, conv.geometry.padding);
  const memory::dims gaps(2, conv.geometry.dilation - 1);
  const dnnl::primitive_desc description =
      as_product
          ? dnnl::primitive_desc(dnnl::matmul::primitive_desc(the_engine(), as_matrix(input), any_weights,
                                                              layout_of(bias), as_matrix(output), attributes))
          : dnnl::convolution_forward::primitive_desc(
                the_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, as_image(input),
                any_weights, layout_of(bias), as_image(output), stride, gaps, padding, padding, attributes);
  arguments[DNNL_ARG_WEIGHTS] = packed(weight, description.weights_desc(0));
  arguments[DNNL_ARG_BIAS] = packed(bias, layout_of(bias));

  std::vector<int> slots{DNNL_ARG_SRC};
  for (int i = 0; i < steps.len(); ++i)
    if (steps.kind(i) == dnnl::primitive::kind::binary)
      slots.push_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1);
  slots.push_back(DNNL_ARG_DST);
  return kernel_of(description, std::move(arguments), std::move(slots));
}

Kernel make_max_pool(int radius, const MapView& dense) {
  const memory::dims sides(2, radius);
  return kernel_of(dnnl::pooling_forward::primitive_desc(
                       the_engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::pooling_max, as_image(dense),
                       as_image(dense), {1, 1}, memory::dims(2, 2 * radius + 1), {0, 0}, sides, sides, own_scratch()),
                   {}, {DNNL_ARG_SRC, DNNL_ARG_DST});
}

}  // namespace floret::eval::cpu
