#pragma once

// A model as a weights file holds it: JSON that is free of the input size, and names the file's tensors.
// docs/inference.md describes the form.

#include <functional>

#include "core/json.hpp"
#include "formats/safetensors.hpp"
#include "plan/model.hpp"

namespace floret::plan {

/// Tensors that only the plan needs, such as folded normalisations, have names that start so.
inline constexpr const char* own_tensor_prefix = "plan.";
/// After an int8 tensor's name, it names the step of each output channel.
inline constexpr const char* steps_suffix = "_steps";

/// `name_array` gives the name under which the file holds an array, with four axes as LibTorch orders them.
/// The model is not fused, and has no foreign block.
Json to_stored(const Model& model, const std::function<std::string(const Array&)>& name_array);

/// Trusts nothing: it throws InputError unless the model can run at every size. Its shapes are those for 32×32.
Model from_stored(const Json& stored, const formats::Safetensors& file);

}  // namespace floret::plan
