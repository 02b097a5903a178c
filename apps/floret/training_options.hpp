#pragma once

// What `train` and `sweep` share.

#include "apps/floret/network_options.hpp"

namespace floret::cli {

inline const Option recipe_option{"recipe", "R", "default, upstream, field, wed-yolo, msdp-net or a JSON file"};
inline const Option seed_option{"seed", "N", "decides everything random"};

/// `own`, then --epochs, --batch, --imgsz, --device and --precision.
Shorthands training_shorthands(Shorthands own);

/// Whether Ctrl-C or SIGTERM has come. Until the first call, while there is nothing to save, they just end the program.
bool stop_on_signal();

}  // namespace floret::cli
