#pragma once

#include "formats/pickle.hpp"
#include "nn/layout.hpp"
#include "nn/module.hpp"

namespace floret::nn {

/// The name of a pickled object's class, without its package.
std::string class_of(const formats::Pickled& object);

/// Throws InputError, naming the module, unless a checkpoint's layer computes what floret's of that spec does. Tensor
/// shapes cannot show another stride, shortcut or pool size, nor a module without weights.
void check_layer(const formats::Pickled& layer, const LayerSpec& spec, int index);

/// Rewrites the tensors of each normalised convolution below `module` for floret's batch normalisation, where the
/// checkpoint has folded that away or gives it another epsilon. The results stay the same.
void adapt_normalisation(const formats::Pickled& module, const std::string& prefix, TensorMap& tensors);

}  // namespace floret::nn
