#include "train/run_setup.hpp"

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/log.hpp"
#include "train/anchors.hpp"
#include "train/loader.hpp"

namespace floret::training {
namespace {

/// WIoUv3's running mean keeps this share of what it held this many epochs ago, which is its authors' setting.
constexpr double wiou_remembered_share = 0.05;
constexpr int wiou_memory_epochs = 34;

/// Starting weights that fill less of the parameters than this are of another scale; a new head and neck leave more.
constexpr double least_loaded_share = 0.25;

Anchors label_sizes(const dataset::ImageStore& images) {
  Anchors sizes;
  for (std::size_t i = 0; i < images.count(); ++i)
    for (const Label& label : images.sample(i).labels)
      sizes.push_back({label.box.width() * images.size(i).width, label.box.height() * images.size(i).height});
  return sizes;
}

}  // namespace

const dataset::ImageStore& training_images(dataset::ImageCache& cache, const TrainOptions& options) {
  return cache.store("train", {dataset::Shrink::stored, options.input_size});
}

eval::Validator validator_for(dataset::ImageCache& cache, const TrainOptions& options, const std::string& split) {
  return {options.val, cache, split, options.input_size, nn::family_of(options.model)};
}

ModelConfig architecture_of(const fs::path& weights) {
  ModelConfig model = nn::Weights::read(weights).model;
  model.classes.reset();
  model.anchors.clear();
  return model;
}

void resolve_options(TrainOptions& options, const dataset::Dataset& dataset, const nn::Weights* start) {
  ModelConfig& model = options.model;
  const nn::Family& family = nn::family_of(model);
  // The families share their first layers' shapes, so much of the one would load into the other, to no use.
  if (start && start->model.family != model.family)
    reject("{} holds a {}, and the model is a {}; leave out --model to train the weights' own", options.weights,
           nn::family_of(start->model).title, family.title);
  const int classes = static_cast<int>(dataset.names.size());
  if (model.classes.value_or(classes) != classes)
    reject("model.classes is {}, but the data set has {} classes", *model.classes, classes);
  model.classes = classes;
  model.sppf_silu = model.sppf_silu.value_or(start ? start->model.sppf_silu.value_or(true) : true);
  options.augment.close_mosaic = options.augment.close_mosaic.value_or(family.defaults.close_mosaic);
  // A run shorter than its closing phase keeps mosaic throughout, as upstream's does.
  if (*options.augment.close_mosaic > options.epochs) options.augment.close_mosaic = 0;
  options.augment.hue_multiplies = options.augment.hue_multiplies.value_or(family.defaults.hue_multiplies);
  const double steps =
      std::min(options.epochs, wiou_memory_epochs) * batches_in(dataset.splits.at("train").size(), options.batch);
  options.loss.wiou_momentum = options.loss.wiou_momentum.value_or(1 - std::pow(wiou_remembered_share, 1 / steps));
  options.settings().check();
  nn::Network(model).freeze(options.freeze);  // a model that cannot be built fails now, before the images are read
}

InitialNetwork initial_network(const TrainOptions& options, const dataset::ImageStore& images,
                               const nn::Weights* start) {
  ModelConfig model = options.model;
  auto network = std::make_shared<nn::Network>(model, options.seed);
  if (model.anchors.empty() && network->head().layout().has_anchor_boxes) {
    const Anchors standard = network->head().default_anchors();
    const bool inherits = start && start->model.anchors.size() == standard.size();
    model.anchors =
        choose_anchors(label_sizes(images), inherits ? start->model.anchors : standard, model.p2 && !inherits);
    network = std::make_shared<nn::Network>(model, options.seed);
  }
  const double share = start ? nn::transfer(*start->build(), *network) : 0;
  if (start) {
    if (share < least_loaded_share)
      reject("only {:.1f}% of this model's parameters are in {}, which holds another scale", 100 * share,
             options.weights);
    log_info(fmt::format("Loaded {:.1f}% of the parameters from {}", 100 * share, options.weights));
  } else if (options.freeze > 0) {
    log_warning("train.freeze is set without weights, so the frozen layers stay random");
  }
  return {network, share};
}

std::string data_hash(const dataset::Dataset& dataset, const std::vector<std::string>& splits) {
  Hash hash;
  for (const std::string& name : dataset.names) hash.add_line(name);
  for (const std::string& split : splits) {
    for (const dataset::Sample& sample : dataset.splits.at(split)) {
      hash.add_line(fmt::format("{} {} {}", split, sample.image.filename().string(), fs::file_size(sample.image)));
      for (const auto& [box, class_id] : sample.labels)
        hash.add_line(fmt::format("{} {:.5f} {:.5f} {:.5f} {:.5f}", class_id, box.x1, box.y1, box.x2, box.y2));
    }
  }
  return hash.text();
}

}  // namespace floret::training
