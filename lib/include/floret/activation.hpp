#pragma once

namespace floret {

/// The function that follows a convolution and its normalisation.
enum class Activation { none, silu, relu };

}  // namespace floret
