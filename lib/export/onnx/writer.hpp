#pragma once

#include <floret/export.hpp>

#include "nn/weights.hpp"

namespace floret::exporting::onnx {

#ifdef FLORET_ONNX
inline constexpr bool is_built = true;
#else
inline constexpr bool is_built = false;
#endif

/// The bytes of an ONNX file. Defined only when `is_built`.
std::string serialise_model(const nn::Weights& weights, const ExportOptions& options);

}  // namespace floret::exporting::onnx
