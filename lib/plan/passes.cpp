#include "plan/passes.hpp"

#include <algorithm>

namespace floret::plan {
namespace {

/// The convolution that makes `value`, if it has no residual yet and nothing but one node needs its result.
Node* private_conv(Plan& plan, int value) {
  const Node* node = plan.producer(value);
  if (!node || node->op != Op::conv || node->inputs.size() != 1) return nullptr;
  const std::size_t uses = plan.readers(value).size() + std::ranges::count(plan.outputs, value);
  return uses == 1 ? &plan.nodes[node - plan.nodes.data()] : nullptr;
}

void fold_affine(const Node& affine, Node& conv) {
  const std::span<const float> scales = affine.weight.values();
  const std::span<const float> shifts = affine.bias.values();
  std::vector<float> weight(conv.weight.values().begin(), conv.weight.values().end());
  std::vector<float> bias(scales.size());
  const std::size_t taps = weight.size() / scales.size();
  for (std::size_t channel = 0; channel < scales.size(); ++channel) {
    const float scale = scales[channel];
    for (float& tap : std::span(weight).subspan(channel * taps, taps)) tap *= scale;
    bias[channel] = conv.bias.values()[channel] * scale + shifts[channel];
  }
  conv.weight = Array::of(conv.weight.shape, std::move(weight));
  conv.bias = Array::of(conv.bias.shape, std::move(bias));
  conv.activation = affine.activation;
}

/// Returns whether the convolution before `node` now does its work.
bool fold_into_conv(Plan& plan, const Node& node) {
  if (node.op != Op::affine && node.op != Op::add) return false;
  Node* conv = private_conv(plan, node.inputs[0]);
  if (!conv) return false;
  if (node.op == Op::add) {
    const bool is_residual_ready = node.inputs[1] <= conv->outputs[0];
    if (!is_residual_ready) return false;
    conv->inputs.push_back(node.inputs[1]);
  } else {
    if (conv->activation != Activation::none) return false;
    fold_affine(node, *conv);
  }
  conv->outputs = node.outputs;
  return true;
}

}  // namespace

void fuse(Plan& plan) {
  for (Node& node : plan.nodes) {
    if (node.op != Op::conv || node.bias) continue;
    const std::int64_t outputs = node.weight.shape[0];
    node.bias = Array::of({outputs}, std::vector<float>(outputs));
  }
  for (auto node = plan.nodes.begin(); node != plan.nodes.end();)
    node = fold_into_conv(plan, *node) ? plan.nodes.erase(node) : node + 1;
}

void absorb_ema_branches(Plan& plan) {
  std::vector<int> absorbed;
  for (Node& ema : plan.nodes) {
    if (ema.block != Block::ema || ema.inputs.size() == 1) continue;
    // Every group has the weights of the first, on the diagonal.
    const Node& conv = *plan.producer(ema.inputs[1]);
    const std::int64_t width = ema.parameters[0].shape[0];
    std::vector<float> weights;
    for (std::int64_t tap = 0; tap < width * conv.kernel() * conv.kernel(); ++tap)
      std::ranges::copy(conv.weight.values().subspan(tap * conv.weight.shape[3], width), std::back_inserter(weights));
    ema.parameters.push_back(Array::of({width, conv.kernel(), conv.kernel(), width}, std::move(weights)));
    ema.parameters.push_back({{width}, conv.bias.first});
    absorbed.push_back(ema.inputs[1]);
    ema.inputs.pop_back();
  }
  std::erase_if(plan.nodes, [&](const Node& node) { return std::ranges::count(absorbed, node.outputs[0]) > 0; });
}

std::vector<Node> detach_branch(Plan& plan, std::size_t output) {
  std::vector<Node> branch;
  while (const Node* conv = private_conv(plan, plan.outputs[output])) {
    if (conv->geometry.stride != 1 || !conv->geometry.is_dense()) break;
    branch.insert(branch.begin(), *conv);
    plan.outputs[output] = conv->inputs[0];
    plan.nodes.erase(plan.nodes.begin() + (conv - plan.nodes.data()));
  }
  return branch;
}

}  // namespace floret::plan
