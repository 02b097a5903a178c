#pragma once

#include <ATen/record_function.h>

#include <map>

#include "ops/recorded_plan.hpp"

namespace floret::ops {

/// What an operation tells the recorder about itself. The recorder fills in the node's values and arrays.
struct Operation {
  plan::Node node;
  NodeTensors tensors;
  LibTorchCall call;
};

/// One of floret's own blocks, as a single node. plan::Block lists its parameters.
Operation block_operation(plan::Block block, const std::vector<Tensor>& parameters, LibTorchCall call);

/// While it lives, the operations that this thread calls are written into a plan. Maps then have the right shapes but
/// no meaningful values, since convolutions are not computed.
class Recorder {
 public:
  enum class Depth {
    blocks,    ///< A block that uses ATen directly becomes one node
    operators  ///< Each of its ATen calls becomes a node
  };

  /// `parameters` name the convolutions.
  Recorder(const Tensor& input, Depth depth, const std::map<std::string, Tensor>& parameters);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Null if nothing records, or inside an operation that is being recorded.
  static Recorder* current();
  /// Whether ATen calls are being recorded.
  static bool sees_operators() { return current() && current()->depth_ == Depth::operators; }

  /// Adds the node that `describe` returns, reading `inputs` and giving what `compute` returns. Neither is recorded.
  Tensor record(const std::vector<Tensor>& inputs, const std::function<Operation()>& describe,
                const std::function<Tensor()>& compute);

  RecordedPlan finish(const std::vector<Tensor>& outputs);

 private:
  static std::unique_ptr<at::ObserverContext> on_call(const at::RecordFunction& call);
  static void on_return(const at::RecordFunction& call, at::ObserverContext* context);

  int value_of(const Tensor& tensor);
  int add_value(const Tensor& tensor, std::string name);
  std::string name_of_result(const Operation& operation) const;
  void add_node(Operation operation, const std::vector<Tensor>& outputs);

  Depth depth_;
  RecordedPlan plan_;
  std::map<const void*, std::string> parameter_names_;
  std::map<const void*, int> values_;
  std::vector<Tensor> seen_;  ///< Kept alive, so that no address is used twice
  int nesting_ = 0;
  at::CallbackHandle callback_ = 0;
};

/// Runs `compute`, as one node if a plan is being recorded.
template <class Describe, class Compute>
Tensor recorded(const std::vector<Tensor>& inputs, const Describe& describe, const Compute& compute) {
  Recorder* recorder = Recorder::current();
  return recorder ? recorder->record(inputs, describe, compute) : compute();
}

}  // namespace floret::ops
