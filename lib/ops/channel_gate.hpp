#pragma once

#include "device/runtime.hpp"

namespace floret::ops {

/// The middle of CBAM: x · `gates`, [batch, channels, 1, 1], and a map of that product's greatest and mean channel.
std::array<Tensor, 2> gate_and_summarise(const Tensor& x, const Tensor& gates);

}  // namespace floret::ops
