#pragma once

#include "dataset/leaks/local_features.hpp"

namespace floret::dataset {

/// Whether one affine map carries many features of one image onto like ones of the other, all over the view that they
/// would then share. A date stamp, a logo or a gripper that both show is not enough.
bool show_same_scene(const LocalFeatures& a, const LocalFeatures& b);

}  // namespace floret::dataset
