#include "infer/passes.hpp"

#include "ops/recorder.hpp"

namespace floret {
namespace {

using ops::Op;

/// The convolution that makes `value`, if it has no residual yet and nothing but one node needs its result.
ops::Node* private_conv(ops::Plan& plan, int value) {
  const ops::Node* node = plan.producer(value);
  if (!node || node->op != Op::conv || node->inputs.size() != 1) return nullptr;
  const std::size_t uses = plan.readers(value).size() + std::ranges::count(plan.outputs, value);
  return uses == 1 ? &plan.nodes[node - plan.nodes.data()] : nullptr;
}

bool fold_into_conv(ops::Plan& plan, const ops::Node& node) {
  if (node.op != Op::affine && node.op != Op::add) return false;
  ops::Node* conv = private_conv(plan, node.inputs[0]);
  if (!conv) return false;
  if (node.op == Op::add) {
    if (node.inputs[1] > conv->outputs[0]) return false;  // values are numbered in order, so it is not ready yet
    conv->inputs.push_back(node.inputs[1]);
  } else {
    if (conv->silu) return false;
    conv->weight = conv->weight * node.weight.view({-1, 1, 1, 1});
    conv->bias = conv->bias * node.weight + node.bias;
    conv->silu = node.silu;
  }
  conv->outputs = node.outputs;
  return true;
}

}  // namespace

ops::Plan trace_network(nn::Network& network, cv::Size size, at::Device device) {
  const at::NoGradGuard no_gradient;
  const Tensor input = ops::from_nhwc(at::empty({1, size.height, size.width, 3}, device));
  ops::Recorder recorder(input, ops::Recorder::Depth::blocks, network.state());
  ops::Plan plan = recorder.finish(network.head_maps(input));
  fuse(plan);
  return plan;
}

void fuse(ops::Plan& plan) {
  const at::NoGradGuard no_gradient;
  for (ops::Node& node : plan.nodes) {
    if (node.op != Op::conv) continue;
    node.weight = node.weight.detach();
    node.bias = node.bias.defined() ? node.bias.detach() : at::zeros(node.weight.size(0), node.weight.options());
  }
  for (auto node = plan.nodes.begin(); node != plan.nodes.end();)
    node = fold_into_conv(plan, *node) ? plan.nodes.erase(node) : node + 1;
}

std::vector<ops::Node> detach_branch(ops::Plan& plan, std::size_t output) {
  std::vector<ops::Node> branch;
  for (const ops::Node* conv; (conv = private_conv(plan, plan.outputs[output])) && conv->stride == 1;) {
    branch.insert(branch.begin(), *conv);
    plan.outputs[output] = conv->inputs[0];
    plan.nodes.erase(plan.nodes.begin() + (conv - plan.nodes.data()));
  }
  return branch;
}

}  // namespace floret
