#include "nn/module.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "nn/step_seed.hpp"
#include "ops/recorder.hpp"

namespace floret::nn {
namespace {

std::recursive_mutex generator_mutex;

at::Generator global_generator() { return at::detail::getDefaultCPUGenerator(); }

void start_stream(std::uint64_t seed, const std::string& name) {
  for (const unsigned char letter : name) seed = Random{seed, letter}.bits();
  global_generator().set_current_seed(seed);
}

}  // namespace

void Module::adopt_module(const std::string& path, const std::shared_ptr<torch::nn::Module>& child) {
  torch::nn::Module* parent = this;
  std::string rest = path;
  for (std::size_t dot = rest.find('.'); dot != std::string::npos; dot = rest.find('.')) {
    const std::string name = rest.substr(0, dot);
    rest.erase(0, dot + 1);
    if (!parent->named_children().contains(name)) parent->register_module(name, std::make_shared<Module>());
    parent = parent->named_children()[name].get();
  }
  parent->register_module(rest, child);
}

TensorMap Module::state() const {
  TensorMap tensors;
  for (const auto& item : named_parameters()) tensors[item.key()] = item.value();
  for (const auto& item : named_buffers()) tensors[item.key()] = item.value();
  return tensors;
}

void copy_exactly(const TensorMap& from, const TensorMap& into) {
  for (const auto& [name, tensor] : from)
    if (!into.contains(name)) reject("the network has no place for the tensor {}", printable(name));
  for (const auto& [name, tensor] : into) {
    if (!from.contains(name)) reject("the tensor {} is missing", name);
    const Tensor& given = from.at(name);
    if (given.sizes() != tensor.sizes())
      reject("the tensor {} is {}, where the network needs {}", name, given.sizes().vec(), tensor.sizes().vec());
    tensor.detach().copy_(given.detach());
  }
}

TensorMap copied_to_cpu(const TensorMap& tensors) {
  std::map<const void*, Tensor> buffers;
  const auto on_cpu = [&](const Tensor& tensor) {
    if (tensor.is_cpu()) return tensor;
    Tensor& buffer = buffers[tensor.storage().data()];
    const auto length = static_cast<std::int64_t>(tensor.storage().nbytes() / tensor.itemsize());
    if (!buffer.defined()) buffer = tensor.as_strided({length}, {1}, 0).cpu();
    return buffer.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
  };
  TensorMap copies;
  for (const auto& [name, tensor] : tensors) copies[name] = on_cpu(tensor.detach()).clone(at::MemoryFormat::Contiguous);
  return copies;
}

Tensor Block::run(const Tensor& x) {
  const auto draws = is_replayable() ? nullptr : StepSeed::next_draws();
  ops::Recorder* recorder = ops::Recorder::current();
  if (!recorder || is_traceable() || ops::Recorder::sees_operators())
    return takes_half_precision() ? forward(x) : forward(x.to(at::kFloat)).to(x.scalar_type());
  const auto describe = [this] {
    const auto run_whole = [this](const std::vector<Tensor>& maps) { return run(maps[0]); };
    return ops::Operation{.node = {plan::Op::module}, .call = {run_whole}};
  };
  return recorder->record({x}, describe, [&] { return run(at::zeros_like(x)); });
}

SeedScope::SeedScope(std::uint64_t seed, const std::string& name)
    : lock_(generator_mutex), outer_state_(global_generator().get_state()) {
  start_stream(seed, name);
}

SeedScope::SeedScope(const std::string& name) : lock_(generator_mutex), outer_state_(global_generator().get_state()) {
  start_stream(at::empty({}, at::kLong).random_().item<std::int64_t>(), name);
}

SeedScope::~SeedScope() { global_generator().set_state(outer_state_); }

Tensor initial_weights(at::IntArrayRef shape, int fan_in) {
  const double bound = 1 / std::sqrt(fan_in);
  return at::empty(shape).uniform_(-bound, bound);
}

Convolution::Convolution(int inputs, int outputs, int kernel, int stride, bool biased, int groups, int dilation)
    : geometry_{.stride = stride, .padding = dilation * (kernel - 1) / 2, .dilation = dilation, .groups = groups} {
  if (groups < 1 || inputs % groups != 0 || outputs % groups != 0)
    reject("a convolution's {} groups must divide its {} input and {} output channels", groups, inputs, outputs);
  const int group_inputs = inputs / groups;
  const int fan_in = group_inputs * kernel * kernel;
  const Tensor taps = initial_weights({outputs, kernel, kernel, group_inputs}, fan_in);
  weight = register_parameter("weight", ops::from_nhwc(taps).detach());
  if (biased) bias = register_parameter("bias", initial_weights({outputs}, fan_in));
}

Tensor Convolution::forward(const Tensor& x) { return ops::conv(x, weight, bias, geometry_); }

BatchNorm::BatchNorm(int channels, double eps, double momentum)
    : state_{register_parameter("weight", at::ones(channels)),
             register_parameter("bias", at::zeros(channels)),
             register_buffer("running_mean", at::zeros(channels)),
             register_buffer("running_var", at::ones(channels)),
             eps,
             momentum} {
  register_buffer("num_batches_tracked", at::zeros({}, at::kLong));  // unused with a fixed momentum
}

Tensor BatchNorm::forward(const Tensor& x, Activation activation, const ops::Epilogue& epilogue) {
  return ops::batch_norm(x, state_, is_training(), activation, epilogue);
}

Conv::Conv(int inputs, int outputs, int kernel, int stride, const ConvOptions& options)
    : conv_(add<Convolution>("conv", inputs, outputs, kernel, stride, false, options.groups, options.dilation)),
      bn_(add<BatchNorm>("bn", outputs, conv_norm_eps, conv_norm_momentum)),
      activation_(options.activation) {}

Tensor Conv::forward(const Tensor& x) { return forward_with(x, {}); }

Tensor Conv::forward_with(const Tensor& x, const ops::Epilogue& epilogue) {
  return bn_->forward(conv_->forward(x), activation_, epilogue);
}

}  // namespace floret::nn
