#include "nn/network.hpp"

#include <span>

#include "core/error.hpp"
#include "image/letterbox.hpp"
#include "nn/blocks.hpp"
#include "nn/registry.hpp"

namespace floret::nn {
namespace {

std::shared_ptr<Block> make_block(const LayerSpec& spec, int inputs, const ModelConfig& config) {
  if (spec.type == "conv")
    return with_origin(fmt::format("model.layers: '{}'", spec.role), [&] {
      return std::make_shared<Conv>(inputs, spec.channels, spec.kernel, spec.stride, spec.conv);
    });
  if (spec.type == "sppf")
    return std::make_shared<Sppf>(inputs, spec.channels, *config.sppf_silu ? Activation::silu : Activation::none);
  if (spec.type == "upsample") return upsamplers().at(config.upsample)({inputs, inputs});
  const bool in_backbone = spec.type == "backbone_block";
  const bool is_replaced = in_backbone && config.backbone_block != "auto";
  const BlockFactory& make = blocks().at(is_replaced ? config.backbone_block : family_of(config).block);
  return make({inputs, spec.channels, spec.repeats, in_backbone, config.ema_groups});
}

HeadInput output_of(const LayerSpec& spec, const std::vector<HeadInput>& inputs) {
  HeadInput output = inputs[0];
  if (spec.type == "concat") {
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      if (inputs[i].stride != output.stride)
        reject("model.layers: '{}' joins maps of stride {} and {}", spec.role, output.stride, inputs[i].stride);
      output.channels += inputs[i].channels;
    }
  } else if (spec.type == "upsample") {
    output.stride /= 2;
  } else {
    output = {spec.channels, output.stride * (spec.type == "conv" ? spec.stride : 1)};
  }
  if (output.stride < 1 || output.stride > image::input_multiple)
    reject("model.layers: the stride after '{}' must be from 1 to {}", spec.role, image::input_multiple);
  return output;
}

}  // namespace

Network::Network(ModelConfig config, std::uint64_t seed) : config_(std::move(config)) {
  config_ = ModelConfig::from_json(config_.to_json(), "the model");
  config_.layers = layer_list(config_);
  config_.classes = config_.class_count();
  config_.sppf_silu = config_.sppf_silu.value_or(true);
  specs_ = resolve_layers(config_);

  std::vector<HeadInput> outputs;
  for (const LayerSpec& spec : specs_) {
    const int index = static_cast<int>(layers_.size());
    const std::string name = fmt::format("model.{}", index);
    const SeedScope stream(seed, spec.role);
    std::vector<HeadInput> inputs;
    for (const int input : spec.inputs) {
      inputs.push_back(input < 0 ? HeadInput{3, 1} : outputs[input]);
      if (input >= 0) layers_[input].last_reader = index;
    }
    if (spec.type == "head") {
      head_ = adopt(name, family().make_head(config_, inputs));
      break;
    }
    const int channels = outputs.emplace_back(output_of(spec, inputs)).channels;
    Layer& layer = layers_.emplace_back();
    if (spec.type != "concat") layer.block = adopt(name, make_block(spec, inputs[0].channels, config_));
    if (spec.attention && config_.attention != "none")
      layer.attention = adopt(name + "." + config_.attention, attentions().at(config_.attention)({channels, channels}));
  }
  if (config_.anchors.empty()) config_.anchors = head_->default_anchors();
}

std::vector<Tensor> Network::head_maps(const Tensor& images, const std::function<void(int, Tensor&)>& visit) {
  std::vector<Tensor> maps(layers_.size());
  const auto take_inputs = [&](int index) {
    std::vector<Tensor> inputs;
    for (const int input : specs_[index].inputs) inputs.push_back(input < 0 ? images : maps[input]);
    for (const int input : specs_[index].inputs)
      if (input >= 0 && layers_[input].last_reader == index) maps[input].reset();
    return inputs;
  };
  for (int i = 0; i < std::ssize(layers_); ++i) {
    const Layer& layer = layers_[i];
    maps[i] = layer.block ? layer.block->run(take_inputs(i)[0]) : ops::concat(take_inputs(i));
    if (layer.attention) maps[i] = layer.attention->run(maps[i]);
    if (visit) visit(i, maps[i]);
  }
  return head_->forward(take_inputs(std::ssize(layers_)));
}

bool Network::is_replayable() const {
  const auto replays = [](const std::shared_ptr<Block>& block) { return !block || block->is_replayable(); };
  return std::ranges::all_of(layers_,
                             [&](const Layer& layer) { return replays(layer.block) && replays(layer.attention); });
}

bool Network::convolves_input() const {
  return std::ranges::all_of(specs_, [](const LayerSpec& spec) {
    const bool reads_image = std::ranges::count(spec.inputs, -1) > 0;
    return !reads_image || (spec.type == "conv" && spec.conv.groups == 1);
  });
}

void Network::freeze(int count) {
  if (count > std::ssize(layers_))
    reject("train.freeze is {}; this model has {} layers before its head", count, layers_.size());
  for (const Layer& layer : std::span(layers_).first(count)) {
    for (const auto& module : {layer.block, layer.attention}) {
      if (!module) continue;
      module->eval();
      for (const Tensor& parameter : module->parameters()) parameter.set_requires_grad(false);
    }
  }
}

std::string Network::role_name(const std::string& tensor_name) const {
  const LayerSpec& spec = specs_.at(layer_of(tensor_name));
  std::string rest = tensor_name.substr(tensor_name.find('.', tensor_name.find('.') + 1));
  if (spec.type == "head") {
    const std::size_t level = rest.find('.', 1) + 1;  // as in ".cv2.0.1.conv.weight" and ".m.0.bias"
    if (level > 0 && std::isdigit(rest[level]))
      rest.replace(level, 1, fmt::format("stride{}", head_->strides().at(rest[level] - '0')));
  }
  return spec.role + rest;
}

int Network::layer_of(const std::string& tensor_name) {
  return std::stoi(tensor_name.substr(tensor_name.find('.') + 1));
}

std::int64_t Network::parameter_count() const {
  std::int64_t count = 0;
  for (const Tensor& parameter : parameters()) count += parameter.numel();
  return count;
}

}  // namespace floret::nn
