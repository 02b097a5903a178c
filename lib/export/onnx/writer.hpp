#pragma once

#include "nn/weights.hpp"

namespace floret::onnx {

#ifdef FLORET_PROTOBUF
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

/// The bytes of an ONNX file; without a `batch`, its batch size is dynamic. Defined only when `is_built`.
std::string serialise_model(const nn::Weights& weights, std::optional<int> batch);

}  // namespace floret::onnx
