#include "ops/side_conv.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/ops.hpp"

namespace floret::ops {
namespace {

/// How many convolutions the side stream may lag behind. Each holds two maps, which a graph cannot reuse meanwhile.
constexpr std::size_t most_pending = 4;

thread_local SideConvolutions* active_convolutions = nullptr;

struct ConvOperands {
  ParameterViews weight, bias;
  plan::ConvGeometry geometry;
};

}  // namespace

struct SideConvolutions::Function : torch::autograd::Function<Function> {
  using Context = torch::autograd::AutogradContext;

  /// The parameter is an input only so that autograd calls `backward` when `x` needs no gradient.
  static Tensor forward(Context* context, const Tensor& x, const Tensor& /*parameter*/, const ConvOperands* operands) {
    const Tensor weight = padded_to_input(operands->weight.rounded, x.size(1));
    context->save_for_backward({x, weight});
    const auto [stride, padding, dilation, groups] = operands->geometry;
    context->saved_data["stride"] = stride;
    context->saved_data["padding"] = padding;
    context->saved_data["dilation"] = dilation;
    context->saved_data["groups"] = groups;
    context->saved_data["weight_sum"] = operands->weight.gradient;
    context->saved_data["bias_sum"] = operands->bias.gradient;
    return uncounted_conv(x, weight, operands->bias.rounded, operands->geometry);
  }

  static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& incoming) {
    const std::vector<Tensor> saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& weight = saved[1];
    const Tensor dy = incoming[0].contiguous(at::MemoryFormat::ChannelsLast);
    const std::int64_t stride = context->saved_data["stride"].toInt();
    const std::int64_t padding = context->saved_data["padding"].toInt();
    const std::int64_t dilation = context->saved_data["dilation"].toInt();
    const std::int64_t groups = context->saved_data["groups"].toInt();
    const auto gradients = [&](std::array<bool, 3> wanted) {
      return at::convolution_backward(dy, x, weight, at::IntArrayRef{weight.size(0)}, {stride, stride},
                                      {padding, padding}, {dilation, dilation}, /*transposed=*/false, {0, 0}, groups,
                                      wanted);
    };

    const Tensor weight_sum = context->saved_data["weight_sum"].toTensor();
    const Tensor bias_sum = context->saved_data["bias_sum"].toTensor();
    if (weight_sum.defined()) {
      active_convolutions->add_gradients({x, weight, dy}, [&] {
        const auto [unused, d_weight, d_bias] = gradients({false, true, bias_sum.defined()});
        weight_sum.add_(d_weight.narrow(1, 0, weight_sum.size(1)));
        if (bias_sum.defined()) bias_sum.add_(d_bias);
      });
    }
    return {context->needs_input_grad(0) ? std::get<0>(gradients({true, false, false})) : Tensor(), {}, {}};
  }
};

SideConvolutions::SideConvolutions(const ParameterTable& parameters, at::Device device)
    : parameters_(parameters), main_(device::current_stream(device)), side_(device::side_stream(main_, 0)) {
  active_convolutions = this;
}

SideConvolutions::~SideConvolutions() {
  active_convolutions = nullptr;
  device::wait_in_destructor([this] { join(); });
}

Tensor SideConvolutions::conv(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const plan::ConvGeometry& geometry) {
  if (!active_convolutions) return {};
  const auto views_of = [&table = active_convolutions->parameters_](const Tensor& parameter) {
    const auto found = table.find(parameter.unsafeGetTensorImpl());
    return found == table.end() ? ParameterViews{} : found->second;
  };
  const ConvOperands operands{views_of(weight), views_of(bias), geometry};
  if (!operands.weight.rounded.defined() || operands.weight.rounded.scalar_type() != x.scalar_type()) return {};
  const bool has_bias_alike = operands.bias.rounded.defined() && bias.requires_grad() == weight.requires_grad();
  if (bias.defined() && !has_bias_alike) return {};
  return Function::apply(x, weight, &operands);
}

void SideConvolutions::add_gradients(std::vector<Tensor> operands, const std::function<void()>& work) {
  if (pending_.size() == most_pending) {
    main_.wait(pending_.front().done);
    pending_.pop_front();
  }
  device::order_after(side_, main_);
  Pending& pending = pending_.emplace_back(Pending{std::move(operands), c10::Event(at::kCUDA)});
  const c10::StreamGuard guard(side_);
  work();
  pending.done.record(side_);
}

void SideConvolutions::join() {
  if (pending_.empty()) return;
  device::order_after(main_, side_);
  pending_.clear();
}

}  // namespace floret::ops
