#include "ops/recorder.hpp"

namespace floret::ops {
namespace {

thread_local Recorder* active_recorder = nullptr;

struct PendingCall : at::ObserverContext {
  Operation operation{{plan::Op::aten}};
};

template <class Values>
std::vector<Tensor> tensors_in(const Values& values) {
  std::vector<Tensor> tensors;
  for (const c10::IValue& value : values) {
    if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
    if (value.isTensorList()) std::ranges::copy(value.toTensorVector(), std::back_inserter(tensors));
  }
  return tensors;
}

}  // namespace

Operation block_operation(plan::Block block, const std::vector<Tensor>& parameters, LibTorchCall call) {
  Operation operation{.node = {.op = plan::Op::module, .block = block}, .call = std::move(call)};
  std::ranges::transform(parameters, std::back_inserter(operation.node.parameters), as_array);
  return operation;
}

Recorder::Recorder(const Tensor& input, Depth depth, const std::map<std::string, Tensor>& parameters) : depth_(depth) {
  for (const auto& [name, tensor] : parameters) parameter_names_[tensor.unsafeGetTensorImpl()] = name;
  add_value(input, "input");
  active_recorder = this;
  if (depth == Depth::operators)
    callback_ = at::addThreadLocalCallback(at::RecordFunctionCallback(on_call, on_return)
                                               .needsInputs(true)
                                               .needsOutputs(true)
                                               .scopes({at::RecordScope::FUNCTION}));
}

Recorder::~Recorder() {
  if (depth_ == Depth::operators) at::removeCallback(callback_);
  active_recorder = nullptr;
}

Recorder* Recorder::current() { return active_recorder && active_recorder->nesting_ == 0 ? active_recorder : nullptr; }

int Recorder::add_value(const Tensor& tensor, std::string name) {
  const int index = static_cast<int>(plan_.values.size());
  plan_.values.push_back({tensor.sizes().vec(), std::move(name)});
  plan_.types.push_back(tensor.scalar_type());
  seen_.push_back(tensor);
  values_[tensor.unsafeGetTensorImpl()] = index;
  return index;
}

int Recorder::value_of(const Tensor& tensor) {
  if (const auto found = values_.find(tensor.unsafeGetTensorImpl()); found != values_.end()) return found->second;
  TORCH_CHECK(depth_ == Depth::operators, "a block that says it uses only floret's operations has used another");
  const int index = static_cast<int>(plan_.values.size());
  plan_.values.push_back({tensor.sizes().vec(), "constant"});
  plan_.types.push_back(at::kFloat);
  plan_.constants[index] = tensor.detach().clone();
  return index;
}

/// int8 weights files key their ranges by these names, so the names must never change.
std::string Recorder::name_of_result(const Operation& operation) const {
  using plan::Op;
  const Op op = operation.node.op;
  const auto parameter = parameter_names_.find(operation.tensors.weight.unsafeGetTensorImpl());
  if (op == Op::conv && parameter != parameter_names_.end())
    return parameter->second.substr(0, parameter->second.rfind('.'));
  const std::string& input = plan_.values[operation.node.inputs.front()].name;
  if (op == Op::concat) return input + "/concat";
  if (op == Op::add) return input + "/add";
  if (op == Op::module || op == Op::dysample) return input + "/module";
  return input;
}

void Recorder::add_node(Operation operation, const std::vector<Tensor>& outputs) {
  plan::Node& node = operation.node;
  const std::string name = name_of_result(operation);
  for (const Tensor& output : outputs) node.outputs.push_back(add_value(output, name));
  set_tensors(node, operation.tensors);
  if (node.op == plan::Op::module || node.op == plan::Op::aten) {
    node.call = static_cast<int>(plan_.calls.size());
    plan_.calls.push_back(std::move(operation.call));
  }
  plan_.nodes.push_back(std::move(node));
}

Tensor Recorder::record(const std::vector<Tensor>& inputs, const std::function<Operation()>& describe,
                        const std::function<Tensor()>& compute) {
  ++nesting_;
  Operation operation = describe();
  for (const Tensor& input : inputs) operation.node.inputs.push_back(value_of(input));
  Tensor output = compute();
  if (values_.contains(output.unsafeGetTensorImpl())) output = output.clone();  // a block may return its input
  add_node(std::move(operation), {output});
  --nesting_;
  return output;
}

std::unique_ptr<at::ObserverContext> Recorder::on_call(const at::RecordFunction& call) {
  Recorder* self = active_recorder;
  if (!self) return nullptr;
  ++self->nesting_;
  if (self->nesting_ > 1) return nullptr;
  const std::vector<Tensor> inputs = tensors_in(call.inputs());
  const std::string_view name = call.name();
  // What only borrows a traced tensor's shape is a constant, like all that is made from constants.
  const auto is_traced = [&](const Tensor& tensor) { return self->values_.contains(tensor.unsafeGetTensorImpl()); };
  if (name.ends_with("_like") || std::ranges::none_of(inputs, is_traced)) return nullptr;

  auto pending = std::make_unique<PendingCall>();
  pending->operation.call.name = name;
  // Writing in place equals making a new value, unless another tensor shares the memory.
  if (name.ends_with('_') && !inputs.front().is_view() && inputs.front().storage().use_count() == 1)
    pending->operation.call.name.pop_back();
  pending->operation.call.arguments.assign(call.inputs().begin(), call.inputs().end());
  for (const Tensor& input : inputs) pending->operation.node.inputs.push_back(self->value_of(input));
  return pending;
}

void Recorder::on_return(const at::RecordFunction& call, at::ObserverContext* context) {
  if (!active_recorder) return;
  if (context)
    active_recorder->add_node(std::move(static_cast<PendingCall*>(context)->operation), tensors_in(call.outputs()));
  --active_recorder->nesting_;
}

RecordedPlan Recorder::finish(const std::vector<Tensor>& outputs) {
  ++nesting_;
  for (const Tensor& output : outputs) plan_.outputs.push_back(value_of(output));
  return std::move(plan_);
}

}  // namespace floret::ops
