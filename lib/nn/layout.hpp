#pragma once

#include <floret/model.hpp>
#include <floret/module.hpp>

#include <string>
#include <vector>

namespace floret::nn {

/// A row of a model's layer list, with its channels and repeats scaled.
struct LayerSpec {
  std::string role;  ///< Names the layer in every variant of a model, though its index moves
  std::string type;
  std::vector<int> inputs;  ///< Earlier layers; -1 is the image
  int channels = 0;
  int repeats = 1;
  int kernel = 1;
  int stride = 1;
  ConvOptions conv;
  bool attention = false;
};

/// `config.layers`, or its family's shipped list.
Json layer_list(const ModelConfig& config);

/// The layers that the model has, given its P2 switch. The last is the head.
std::vector<LayerSpec> resolve_layers(const ModelConfig& config);

}  // namespace floret::nn
