#pragma once

// The kernels of convolution and pooling, each set up once for the layouts of its maps.

#include "eval/cpu/map_view.hpp"
#include "ops/recorded_plan.hpp"

namespace floret::eval::cpu {

/// Takes maps of the layouts that it was made for: the inputs, then the output.
using Kernel = std::function<void(const std::vector<MapView>&)>;

bool is_pointwise(const plan::Node& conv);

/// If not, the convolution can read and write runs of channels.
bool needs_dense_maps(const plan::Node& conv, at::ScalarType input_type);

/// An input of bytes makes it an int8 convolution, and `input_channels` then gives each channel's quantisation. Only
/// a pointwise one's may differ.
Kernel make_conv(const plan::Node& conv, const std::vector<MapView>& maps,
                 const std::vector<Quantisation>& input_channels = {});

Kernel make_max_pool(int radius, const MapView& dense);

}  // namespace floret::eval::cpu
