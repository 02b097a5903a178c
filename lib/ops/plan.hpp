#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <string>
#include <vector>

#include "ops/runtime.hpp"

namespace floret::ops {

enum class Op {
  conv,    ///< With `weight`, `bias`, `stride` and `padding`; then SiLU if `silu`; then plus a second input, if any
  affine,  ///< `weight` · x + `bias` by channel; then SiLU if `silu`
  add,
  concat,
  slice,  ///< Channels from `first`
  max_pool,
  upsample,
  dysample,
  centres,  ///< ops::cell_centres; only for export
  module,   ///< Whatever `run` does
  aten      ///< The ATen operator `name` with `arguments`, whose tensors are the inputs in order; only for export
};

struct Node {
  Op op;
  std::vector<int> inputs, outputs;  ///< Indices of values
  Tensor weight, bias;               ///< In fp32
  int stride = 1, padding = 0, first = 0;
  bool silu = false;
  std::function<Tensor(const std::vector<Tensor>&)> run;
  std::string name;
  std::vector<c10::IValue> arguments;
};

struct Value {
  std::vector<std::int64_t> shape;
  Tensor constant;   ///< Defined if it does not depend on the input
  std::string name;  ///< Made from the name of the nearest convolution's weight, so it is the same at every input size
  at::ScalarType type = at::kFloat;
};

/// A network for one input shape, as a flat list of operations. Value 0 is the input.
struct Plan {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<int> outputs;

  int channels(int value) const { return static_cast<int>(values[value].shape[1]); }
  /// Null for the input and for constants.
  const Node* producer(int value) const;
  std::vector<const Node*> readers(int value) const;
  bool is_output(int value) const { return std::ranges::count(outputs, value) != 0; }
};

}  // namespace floret::ops
