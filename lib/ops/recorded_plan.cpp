#include "ops/recorded_plan.hpp"

#include "ops/ops.hpp"

namespace floret::ops {

plan::Array as_array(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const Tensor ordered = tensor.dim() == 4 ? to_nhwc(tensor.detach()) : tensor.detach();
  const auto packed = std::make_shared<const Tensor>(ordered.cpu().to(at::kFloat).contiguous());
  return {packed->sizes().vec(), {packed, packed->const_data_ptr<float>()}};
}

Tensor as_tensor(const plan::Array& array) {
  if (!array) return {};
  const auto keep_alive = [owner = array.first](void* /*values*/) {};
  const Tensor packed = at::from_blob(const_cast<float*>(array.first.get()), array.shape, keep_alive, at::kFloat);
  return packed.dim() == 4 ? from_nhwc(packed) : packed;
}

void set_tensors(plan::Node& node, const NodeTensors& tensors) {
  node.weight = as_array(tensors.weight);
  node.bias = as_array(tensors.bias);
}

NodeTensors tensors_of(const plan::Node& node) { return {as_tensor(node.weight), as_tensor(node.bias)}; }

void RecordedPlan::load(at::Device device, at::ScalarType type) {
  for (const plan::Node& node : nodes) {
    if (!node.weight) continue;
    const auto [weight, bias] = tensors_of(node);
    const at::ScalarType weight_type = node.op == plan::Op::conv ? type : at::kFloat;
    loaded[node.outputs[0]] = {weight.to(device).to(weight_type), bias.to(device)};
  }
}

}  // namespace floret::ops
