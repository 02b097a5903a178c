#pragma once

// For researchers: register a module or a box loss under a name, then train, sweep, validate and export with it. Unlike
// floret.hpp, this header exposes LibTorch. Link floret::extend. Register before anything else uses floret.

#include <floret/floret.hpp>

#include "core/shipped.hpp"
#include "export/export.hpp"
#include "loss/box_losses.hpp"
#include "nn/module.hpp"
#include "nn/registry.hpp"
#include "sweep/sweep.hpp"
#include "train/proven_path.hpp"
#include "train/trainer.hpp"

namespace floret {

// `Module` derives from nn::Block, and is constructed from an nn::BlockSpec.

/// For `model.backbone_block`.
template <class Module>
void register_block(const std::string& name) {
  nn::blocks()[name] = [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); };
}

/// For `model.upsample`. It doubles both sides and keeps the channels.
template <class Module>
void register_upsampler(const std::string& name) {
  nn::upsamplers()[name] = [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); };
}

/// For `model.attention`. It keeps the map's shape.
template <class Module>
void register_attention(const std::string& name) {
  nn::attentions()[name] = [](const nn::BlockSpec& spec) { return std::make_shared<Module>(spec); };
}

/// For `loss.box`.
inline void register_box_loss(const std::string& name, loss::BoxLoss function) {
  loss::box_losses()[name] = std::move(function);
}

}  // namespace floret
