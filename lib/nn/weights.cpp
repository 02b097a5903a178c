#include "nn/weights.hpp"

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "nn/network_plan.hpp"
#include "nn/upstream_checkpoint.hpp"
#include "plan/stored_plan.hpp"
#include "runtime/weights_file.hpp"

namespace floret::nn {
namespace {

SettingTable description_of(Weights& weights) {
  SettingTable table;
  weights.model.declare(table);
  runtime::declare_description(table, weights);
  return table;
}

/// An int8 tensor becomes fp32 again, and the plan's own tensors are left out.
TensorMap network_tensors(const TensorMap& stored) {
  TensorMap tensors;
  for (const auto& [name, tensor] : stored) {
    if (name.starts_with(plan::own_tensor_prefix) || name.ends_with(plan::steps_suffix)) continue;
    tensors[name] = tensor;
    if (tensor.scalar_type() != at::kChar) continue;
    const auto steps = stored.find(name + plan::steps_suffix);
    if (tensor.dim() != 4 || steps == stored.end() || steps->second.numel() != tensor.size(0))
      reject("the int8 tensor {} lacks a step for each output channel", printable(name));
    tensors[name] = tensor * steps->second.to(at::kFloat).reshape({-1, 1, 1, 1});
  }
  return tensors;
}

/// Rounds the convolutions' weights to int8, with a step for each output channel.
TensorMap in_int8(TensorMap tensors) {
  constexpr int least_rounded_values = 1024;  // smaller ones are inside attention modules, which run in floating point
  constexpr double least_weight = 1e-20;      // a channel of zeros still needs a step
  TensorMap steps_by_name;
  for (auto& [name, tensor] : tensors) {
    if (tensor.dim() != 4 || tensor.numel() < least_rounded_values || !name.ends_with(".conv.weight")) continue;
    const Tensor weight = tensor.detach().cpu().to(at::kFloat);
    const Tensor steps =
        weight.abs().amax({1, 2, 3}, true).clamp_min(least_weight) / std::numeric_limits<std::int8_t>::max();
    tensor = (weight / steps).round().to(at::kChar);
    steps_by_name[name + plan::steps_suffix] = steps.flatten();
  }
  tensors.merge(steps_by_name);
  return tensors;
}

Weights parse_weights(std::string_view bytes) {
  if (runtime::is_checkpoint(bytes)) return parse_upstream_checkpoint(bytes);
  const TensorFile file = TensorFile::parse(bytes);
  file.require_format("weights", runtime::weights_version);
  Weights weights{.tensors = network_tensors(file.tensors)};
  description_of(weights).apply(parse_json(file.text("description"), "its description"), "its description");
  return weights;
}

}  // namespace

Weights Weights::read(const fs::path& file) {
  const std::string bytes = runtime::read_weights_file(file);
  return with_origin(file.string(), [&] {
    Weights weights = parse_weights(bytes);
    if (std::ssize(weights.names) != weights.model.class_count())
      reject("it names {} classes, but its network has {}", weights.names.size(), weights.model.class_count());
    for (const auto& [name, tensor] : weights.tensors)
      if (!tensor.isfinite().all().item<bool>()) reject("the tensor {} holds values that are not finite", name);
    return weights;
  });
}

void Weights::write(const fs::path& file) const {
  Network network(model);
  write_file(file, serialised(network));
}

std::string Weights::serialised(Network& spare) const {
  Weights copy = *this;
  TensorFile contents{{{"description", to_text(description_of(copy).values())}},
                      int8_ranges.empty() ? tensors : in_int8(tensors)};
  contents.set_format("weights", runtime::weights_version);
  with_origin("the weights do not fit their network",
              [&] { copy_exactly(network_tensors(contents.tensors), spare.state()); });
  spare.eval();
  store_plan(spare, input_size, contents);
  return contents.serialised();
}

std::shared_ptr<Network> Weights::build(at::Device device) const {
  auto network = std::make_shared<Network>(model);
  with_origin("the weights do not fit their network", [&] { copy_exactly(tensors, network->state()); });
  network->eval();
  network->to(device);
  return network;
}

double transfer(const Network& source, Network& target) {
  TensorMap by_role;
  for (const auto& [name, tensor] : source.state()) by_role[source.role_name(name)] = tensor;
  double filled = 0;
  for (const auto& [name, tensor] : target.state()) {
    const auto found = by_role.find(target.role_name(name));
    if (found == by_role.end() || found->second.sizes() != tensor.sizes() || name.ends_with(".anchors")) continue;
    tensor.detach().copy_(found->second.detach());
    if (tensor.requires_grad()) filled += tensor.numel();
  }
  return filled / target.parameter_count();
}

}  // namespace floret::nn
