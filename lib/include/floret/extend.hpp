#pragma once

// For researchers: register a module or a box loss under a name, then train, sweep, validate and export with it, by
// calling those functions or by ending main with `return floret::run_cli(argc, argv);`. Unlike floret.hpp, this header
// exposes LibTorch. Link floret::extend. Register before anything else uses floret.

#include <floret/box_loss.hpp>
#include <floret/cli.hpp>
#include <floret/export.hpp>
#include <floret/floret.hpp>
#include <floret/module.hpp>
#include <floret/sweep.hpp>
#include <floret/train.hpp>
#include <floret/validate.hpp>

namespace floret {

/// For `model.backbone_block`.
void register_block(const std::string& name, nn::BlockFactory factory);

/// For `model.upsample`. The module doubles both sides and keeps the channels.
void register_upsampler(const std::string& name, nn::BlockFactory factory);

/// For `model.attention`. The module keeps the map's shape.
void register_attention(const std::string& name, nn::BlockFactory factory);

/// For `loss.box`.
void register_box_loss(const std::string& name, loss::BoxLoss function);

// The same for a `Module` that derives from nn::Block and is constructed from an nn::BlockSpec.

template <class Module>
void register_block(const std::string& name) {
  register_block(name, [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); });
}

template <class Module>
void register_upsampler(const std::string& name) {
  register_upsampler(name, [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); });
}

template <class Module>
void register_attention(const std::string& name) {
  register_attention(name, [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); });
}

}  // namespace floret
