#pragma once

// What a run works out before its first step.

#include <floret/train_options.hpp>

#include "eval/validator.hpp"
#include "nn/weights.hpp"

namespace floret::training {

const dataset::ImageStore& training_images(dataset::ImageCache& cache, const TrainOptions& options);
eval::Validator validator_for(dataset::ImageCache& cache, const TrainOptions& options, const std::string& split);

/// The architecture in a weights file, without what belongs to its data set: the classes and the anchors.
ModelConfig architecture_of(const fs::path& weights);

/// Checks the options, and fills in each "auto" that depends on the family, the data or the starting weights, except
/// the anchors.
void resolve_options(TrainOptions& options, const dataset::Dataset& dataset, const nn::Weights* start);

struct InitialNetwork {
  std::shared_ptr<nn::Network> network;
  double loaded_share = 0;  ///< Of its parameters
};

/// A new run's network, with its anchors checked against `images` and with what `start` has for it.
InitialNetwork initial_network(const TrainOptions& options, const dataset::ImageStore& images,
                               const nn::Weights* start);

/// Of the class names, and each image's name, file size and labels.
std::string data_hash(const dataset::Dataset& dataset, const std::vector<std::string>& splits = {"train", "val"});

}  // namespace floret::training
