#pragma once

// The bridge between a plan, which knows nothing of LibTorch, and tensors.

#include <ATen/core/ivalue.h>

#include <functional>
#include <map>

#include "device/runtime.hpp"
#include "plan/plan.hpp"

namespace floret::ops {

/// What a node that only LibTorch can run stands for.
struct LibTorchCall {
  std::function<Tensor(const std::vector<Tensor>&)> run;  ///< Of a `module`
  std::string name;                                       ///< Of an `aten` operator
  std::vector<c10::IValue> arguments;                     ///< Of that operator; its tensors are the node's inputs
};

/// A convolution's weight is [outputs, inputs of one group, kernel, kernel] here. Either may be undefined.
struct NodeTensors {
  Tensor weight;
  Tensor bias;
};

/// It shares the memory of an fp32 tensor that is packed on the CPU. One with four axes is taken channels-last.
plan::Array as_array(const Tensor& tensor);

/// A view of the array, which keeps that alive. It must not be written to.
Tensor as_tensor(const plan::Array& array);

/// Sets a node's arrays.
void set_tensors(plan::Node& node, const NodeTensors& tensors);

NodeTensors tensors_of(const plan::Node& node);

/// A plan with what LibTorch needs to run or export it.
struct RecordedPlan : plan::Plan {
  std::vector<LibTorchCall> calls;
  std::vector<at::ScalarType> types;  ///< By value
  std::map<int, Tensor> constants;    ///< The values that do not depend on the input; only for export
  std::map<int, NodeTensors> loaded;  ///< By each node's result

  /// Puts every node's arrays on `device`, with the convolutions' weights in `type`. Call it after the passes that
  /// change arrays; a node that is detached later keeps its tensors.
  void load(at::Device device, at::ScalarType type);
  const NodeTensors& loaded_for(const plan::Node& node) const { return loaded.at(node.outputs[0]); }
};

}  // namespace floret::ops
