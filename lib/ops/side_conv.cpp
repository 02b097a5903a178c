// Autograd runs a node's backward on the stream of its forward, and orders the streams as the graph requires. So the
// convolution is two nodes, and the one for the weight is made on the side stream.

#include "ops/side_conv.hpp"

#include <c10/core/StreamGuard.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/cuda.hpp"
#include "ops/ops.hpp"

namespace floret::ops {
namespace {

using Context = torch::autograd::AutogradContext;

struct ConvOperands {
  Tensor x, weight;  ///< In one type, and outside the graph
  int stride, padding;

  void save(Context* context) const {
    context->save_for_backward({x, weight});
    context->saved_data["stride"] = stride, context->saved_data["padding"] = padding;
  }
};

/// With respect to the input, or else the weight.
Tensor conv_gradient(Context* context, const Tensor& dy, bool of_input) {
  const std::vector<Tensor> saved = context->get_saved_variables();
  const std::int64_t stride = context->saved_data["stride"].toInt(), padding = context->saved_data["padding"].toInt();
  if (dy.is_cuda() && !of_input)  // their memory belongs to the main stream
    for (const Tensor& tensor : saved)
      tensor.record_stream(c10::impl::VirtualGuardImpl(at::kCUDA).getStream(dy.device()));
  const auto [dx, d_weight, d_bias] =
      at::convolution_backward(dy, saved[0], saved[1], std::nullopt, {stride, stride}, {padding, padding}, {1, 1},
                               /*transposed=*/false, {0, 0}, /*groups=*/1, {of_input, !of_input, false});
  return of_input ? dx : d_weight.to(at::kFloat);
}

struct WeightHalf : torch::autograd::Function<WeightHalf> {
  /// Returns a stand-in with the result's shape and no data of its own.
  static Tensor forward(Context* context, const Tensor& /*weight*/, const ConvOperands* operands) {
    operands->save(context);
    return operands->x
        .as_strided(conv_shape(operands->x, operands->weight, operands->stride, operands->padding), {0, 0, 0, 0})
        .tensor_data();
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    return {conv_gradient(context, incoming[0], false), {}};
  }
};

struct InputHalf : torch::autograd::Function<InputHalf> {
  static Tensor forward(Context* context, const Tensor& /*x*/, const Tensor& /*stand_in*/,
                        const ConvOperands* operands) {
    operands->save(context);
    return uncounted_conv(operands->x, operands->weight, {}, operands->stride, operands->padding);
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    return {context->needs_input_grad(0) ? conv_gradient(context, incoming[0], true) : Tensor(), incoming[0], {}};
  }
};

std::optional<c10::Stream> gradient_stream([[maybe_unused]] at::Device device) {
  if constexpr (cuda::is_built) {
    thread_local std::map<int, c10::Stream> streams;
    if (device.is_cuda() && !streams.contains(device.index()))
      streams.emplace(device.index(), cuda::side_stream(device));
    if (device.is_cuda()) return streams.at(device.index());
  }
  return std::nullopt;
}

}  // namespace

Tensor conv_with_side_gradient(const Tensor& x, const Tensor& weight, int stride, int padding) {
  const ConvOperands operands{x.detach(), weight.detach().to(x.scalar_type()), stride, padding};
  const Tensor stand_in = [&] {
    const c10::OptionalStreamGuard guard(gradient_stream(x.device()));
    return WeightHalf::apply(weight, &operands);
  }();
  return InputHalf::apply(x, stand_in, &operands);
}

}  // namespace floret::ops
