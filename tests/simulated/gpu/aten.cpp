// ATen's operators for the simulated GPU. Each runs its CPU form on the same memory.

#include <ATen/ATen.h>

#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/library.h>

#include "simulated/gpu/machine.hpp"

namespace floret::simulated {
namespace {

using at::Tensor;

/// A CPU tensor on the same bytes, which does not keep them alive.
Tensor host_view(const Tensor& tensor) {
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), tensor.scalar_type());
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), at::TensorOptions(tensor.scalar_type()));
}

/// Notes that `launch` uses a tensor in the GPU's or in pinned memory.
void add_access(Launch& launch, const Tensor& tensor, AccessKind kind) {
  if (tensor.numel() == 0) return;
  const Locked machine;
  const std::shared_ptr<Block> block = machine->memory.find(tensor.data_ptr());
  const std::size_t begin = static_cast<std::byte*>(tensor.data_ptr()) - block->bytes;
  const std::size_t bytes = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
  if (kind == AccessKind::write) machine->will_write(block);
  launch.accesses.push_back({block, begin, begin + bytes, kind});
}

const c10::DispatchKeySet device_keys(c10::DispatchKey::CUDA);

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
             std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/,
             std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, c10::GetAllocator(at::kCUDA), device_keys, c10::dtype_or_default(type),
                                   format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> type,
                     std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                     std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, c10::GetAllocator(at::kCUDA), device_keys,
                                           c10::dtype_or_default(type));
}

/// Only results that are about to be written are ever resized, so the contents are not kept.
const Tensor& resize_result(const Tensor& tensor, at::IntArrayRef sizes, std::optional<at::MemoryFormat> format) {
  if (tensor.sizes() != sizes || format) {
    const Tensor fresh = at::empty(sizes, tensor.options(), format);
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(fresh.sizes(), fresh.strides(), 0);
  }
  return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): the operator's signature
}

Tensor& copy(Tensor& to, const Tensor& from, bool non_blocking) {
  if (to.numel() == 0 || to.is_same(from)) return to;
  const Locked machine;
  Launch launch{.name = "a copy"};
  const Tensor& on_host = to.is_cpu() ? to : from;
  const bool crosses = on_host.is_cpu();
  const bool is_pageable = crosses && !on_host.is_pinned();
  if (is_pageable && machine->own_recording()) machine->fault("a pageable copy inside a capture");
  if (from.is_cuda() || !is_pageable) add_access(launch, from, AccessKind::read);
  if (to.is_cuda() || !is_pageable) add_access(launch, to, AccessKind::write);
  const auto bytes = static_cast<std::int64_t>(to.nbytes());
  if (from.is_cpu()) launch.cost = {.uploads = 1, .uploaded_bytes = bytes};
  if (to.is_cpu()) launch.cost = {.downloads = 1, .downloaded_bytes = bytes};

  const std::function<void()> run = [accesses = launch.accesses, is_download = to.is_cpu(), target = host_view(to),
                                     source = host_view(from)] {
    if (is_download)  // the accesses keep pinned memory alive, as LibTorch does
      Locked()->on_next_wait([accesses, target, sent = source.clone()] { target.copy_(sent); });
    else
      target.copy_(source);
  };
  launch.repeat = run;
  machine->submit(std::move(launch));
  run();
  if (crosses && (is_pageable || !non_blocking)) machine->synchronise(this_thread().stream, "a copy");
  return to;
}

bool is_library_call(const std::string& name) {
  static const std::set<std::string> names{
      "aten::_convolution", "aten::convolution_backward", "aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm"};
  return names.contains(name);
}

/// How many kernels the operator is on a GPU, where that is known to be more than one.
std::int64_t launch_count(const std::string& name, const std::vector<c10::IValue>& arguments) {
  constexpr std::int64_t tensors_per_launch = 64;
  const auto needs_packing = [&](int i) {
    return !arguments[i].toTensor().is_contiguous(at::MemoryFormat::ChannelsLast);
  };
  if (name == "aten::_convolution") {
    const bool has_bias = arguments[2].isTensor() && arguments[2].toTensor().defined();
    return 1 + has_bias + needs_packing(0) + needs_packing(1);
  }
  if (name == "aten::convolution_backward")
    return std::ranges::count(arguments.back().toBoolList().vec(), true) + needs_packing(0) + needs_packing(1);
  if (name.starts_with("aten::_foreach"))
    return (std::ssize(arguments[0].toListRef()) + tensors_per_launch - 1) / tensors_per_launch;
  return 1;
}

/// Runs a library call as tensor cores do, summing in fp32, which the CPU also does far faster. Its first tensor gives
/// the number format.
void call_in_fp32(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const at::ScalarType type = stack.front().toTensor().scalar_type();
  const Tensor out = op.schema().arguments().back().is_out() ? stack.back().toTensor() : Tensor();
  for (c10::IValue& argument : stack) {
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    TORCH_CHECK(argument.toTensor().scalar_type() == type, op.schema().name(), " has operands of two number formats");
    argument = argument.toTensor().to(at::kFloat);
  }
  op.callBoxed(stack);
  for (c10::IValue& result : stack)
    if (result.toTensor().defined()) result = out.defined() ? out.copy_(result.toTensor()) : result.toTensor().to(type);
}

/// One call of an operator, with its arguments moved to the CPU.
class HostCall {
 public:
  HostCall(const c10::OperatorHandle& op, at::ArrayRef<c10::IValue> arguments, Launch& launch) : op_(op) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const c10::Argument& declared = op.schema().arguments()[i];
      // Batch normalisation does not declare that it updates its statistics.
      const bool is_written = (declared.alias_info() && declared.alias_info()->isWrite()) ||
                              (launch.name == "aten::native_batch_norm" && declared.name().starts_with("running_"));
      arguments_.push_back(on_host(arguments[i], is_written, launch));
    }
  }

  const std::vector<c10::IValue>& arguments() const { return arguments_; }

  std::vector<c10::IValue> run() const {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    torch::jit::Stack stack = arguments_;
    for (c10::IValue& argument : stack)  // so that an empty `out` can be resized anew
      if (argument.isTensor() && argument.toTensor().defined() && argument.toTensor().numel() == 0)
        argument = at::empty_like(argument.toTensor());
    if (op_.schema().name() == "aten::_softmax" && stack[2].toBool()) {  // only a GPU widens fp16 on the way
      stack[0] = stack[0].toTensor().to(at::kFloat);
      stack[2] = false;
    }
    if (op_.schema().name() == "aten::_softmax_backward_data" &&
        stack[0].toTensor().scalar_type() != stack[3].toScalarType())
      return {stack.back().toTensor().copy_(
          at::_softmax_backward_data(stack[0].toTensor(), stack[1].toTensor(), stack[2].toInt(), at::kFloat))};
    const bool is_double = stack.front().isTensor() && stack.front().toTensor().scalar_type() == at::kDouble;
    if (is_library_call(op_.schema().name()) && !is_double)
      call_in_fp32(op_, stack);
    else
      op_.callBoxed(stack);
    return stack;
  }

 private:
  c10::IValue on_host(const c10::IValue& value, bool is_written, Launch& launch) const {
    if (value.isDevice()) return at::Device(at::kCPU);
    if (value.isTensorList() || value.isOptionalTensorList()) {
      c10::impl::GenericList list(value.toList().elementType());
      for (const c10::IValue& element : value.toListRef()) list.push_back(on_host(element, is_written, launch));
      return list;
    }
    if (!value.isTensor() || !value.toTensor().defined()) return value;
    const Tensor& tensor = value.toTensor();
    if (tensor.is_cuda()) {
      add_access(launch, tensor, is_written ? AccessKind::write : AccessKind::read);
      return host_view(tensor);
    }
    if (tensor.dim() > 0 || is_written) Locked()->fault(launch.name + " mixes a host tensor with the device's");
    // A kernel takes a host scalar by value, so a graph keeps that value.
    return tensor.unsafeGetTensorImpl()->is_wrapped_number() ? tensor : tensor.detach().clone();
  }

  c10::OperatorHandle op_;
  std::vector<c10::IValue> arguments_;
};

/// The argument that an operator's result is, if it writes that in place.
Tensor argument_behind(const c10::FunctionSchema& schema, std::size_t result, at::ArrayRef<c10::IValue> arguments) {
  const c10::AliasInfo* alias = schema.returns()[result].alias_info();
  if (!alias) return {};
  TORCH_CHECK(alias->isWrite(), "the simulated GPU lacks the view ", schema.name());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (schema.arguments()[i].alias_info() && *schema.arguments()[i].alias_info() == *alias)
      return arguments[i].toTensor();
  return {};
}

void run_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Locked machine;
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, schema.arguments().size());
  Launch launch{.name = schema.name()};
  if (is_library_call(launch.name)) machine->use_library(launch.name);
  if (op.hasTag(at::Tag::nondeterministic_seeded) && machine->own_recording())
    machine->fault(launch.name + " draws random numbers inside a capture");
  const HostCall call(op, arguments, launch);
  launch.cost.launches = launch_count(launch.name, call.arguments());

  // Results that the CPU made in memory of its own are copied to the device's.
  std::vector<c10::IValue> results = call.run();
  std::map<std::size_t, Tensor> places;
  for (std::size_t i = 0; i < results.size(); ++i) {
    TORCH_CHECK(!results[i].isTensorList(), "the simulated GPU lacks ", schema.name());
    if (!results[i].isTensor() || !results[i].toTensor().defined()) continue;
    const Tensor made = results[i].toTensor();
    Tensor result = argument_behind(schema, i, arguments);
    const bool is_in_place = result.defined() && result.numel() > 0;
    if (!result.defined()) result = at::empty_like(made, at::TensorOptions(at::Device(at::kCUDA, 0)));
    results[i] = resize_result(result, made.sizes(), std::nullopt);
    if (is_in_place) continue;
    add_access(launch, result, AccessKind::write);
    places[i] = host_view(result).copy_(made);
  }
  launch.repeat = [call, places] {
    const std::vector<c10::IValue> again = call.run();
    for (const auto& [i, place] : places) place.copy_(again[i].toTensor());
  };
  machine->submit(std::move(launch));
  if (op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape))
    machine->synchronise(this_thread().stream, schema.name());
  stack->insert(stack->end(), results.begin(), results.end());
}

}  // namespace

TORCH_LIBRARY_IMPL(_, CUDA, library) { library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_operator>()); }

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("resize_", resize_result);
  library.impl("copy_", copy);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("unfold", at::native::unfold);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  // LibTorch would build these from other operators, where a GPU has kernels for them.
  for (const char* name : {"_convolution", "convolution_backward", "_foreach_add_.List"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&run_operator>());
}

}  // namespace floret::simulated
