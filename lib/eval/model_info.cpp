#include "eval/model_info.hpp"

#include "nn/weights.hpp"

namespace floret::eval {
namespace {

ModelInfo describe_network(nn::Network& network, cv::Size input_size) {
  ModelInfo info{.model = network.config(), .parameters = network.parameter_count(), .input_size = input_size};
  for (const nn::LayerSpec& spec : network.layers()) info.layers.push_back({spec.role, spec.type, spec.inputs});
  for (const auto& parameter : network.named_parameters())
    info.layers.at(nn::Network::layer_of(parameter.key())).parameters += parameter.value().numel();

  const at::NoGradGuard no_gradient;
  const ops::FlopCounter counter;
  network.eval();
  network.forward(ops::from_nhwc(at::zeros({1, input_size.height, input_size.width, 3})));
  info.gflops = counter.flops() / 1e9;
  return info;
}

}  // namespace

ModelInfo describe_model(const ModelConfig& model, cv::Size input_size) {
  nn::Network network(model);
  return describe_network(network, input_size);
}

ModelInfo describe_weights(const fs::path& file, std::optional<cv::Size> input_size) {
  const nn::Weights weights = nn::Weights::read(file);
  ModelInfo info = describe_network(*weights.build(), input_size.value_or(weights.input_size));
  info.names = weights.names;
  info.confidence = weights.confidence;
  return info;
}

}  // namespace floret::eval
