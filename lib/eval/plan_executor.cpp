#include "eval/plan_executor.hpp"

#include "nn/network_plan.hpp"
#include "ops/dysample.hpp"
#include "ops/ops.hpp"
#include "plan/passes.hpp"

namespace floret::eval {

ops::RecordedPlan trace_network(nn::Network& network, cv::Size size, at::Device device) {
  ops::RecordedPlan plan = nn::record_plan(network, size, device);
  plan::fuse(plan);
  return plan;
}

Tensor run_node(const ops::RecordedPlan& plan, const plan::Node& node, const std::vector<Tensor>& inputs) {
  using plan::Op;
  const Tensor& x = inputs[0];
  switch (node.op) {
    case Op::conv: {
      const auto& [weight, bias] = plan.loaded_for(node);
      const Tensor y = ops::activate(ops::conv(x, weight, bias, node.geometry), node.activation);
      return inputs.size() > 1 ? y.add_(inputs[1]) : y;
    }
    case Op::affine: {
      const auto& [scale, shift] = plan.loaded_for(node);
      return ops::activate(ops::affine(x, scale, shift), node.activation).to(x.scalar_type());
    }
    case Op::add:
      return x + inputs[1];
    case Op::concat:
      return ops::concat(inputs);
    case Op::slice:
      return x.narrow(1, node.first_channel, plan.channels(node.outputs[0]));
    case Op::max_pool:
      return ops::max_pool(x, 2 * node.radius + 1);
    case Op::upsample:
      return ops::upsample_nearest(x);
    case Op::dysample:
      return ops::dysample(x, inputs[1]);
    case Op::module:
      return plan.calls[node.call].run(inputs);
    case Op::centres:
    case Op::aten:
      break;
  }
  throw std::logic_error("a plan that was recorded for export cannot be run");
}

std::vector<Tensor> run_plan(const ops::RecordedPlan& plan, const Tensor& input,
                             const std::function<void(int, const Tensor&)>& observe) {
  std::vector<int> reads_left(plan.values.size());
  for (const plan::Node& node : plan.nodes)
    for (const int value : node.inputs) ++reads_left[value];
  for (const int value : plan.outputs) ++reads_left[value];

  std::vector<Tensor> values(plan.values.size());
  const auto take = [&](const std::vector<int>& indices) {
    std::vector<Tensor> tensors;
    for (const int index : indices) {
      tensors.push_back(values[index]);
      --reads_left[index];
      if (reads_left[index] == 0) values[index].reset();
    }
    return tensors;
  };
  const auto keep = [&](int index, const Tensor& tensor) {
    values[index] = tensor;
    if (observe) observe(index, tensor);
  };
  keep(0, input);
  for (const plan::Node& node : plan.nodes) keep(node.outputs[0], run_node(plan, node, take(node.inputs)));
  return take(plan.outputs);
}

}  // namespace floret::eval
