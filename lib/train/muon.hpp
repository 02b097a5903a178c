#pragma once

#include "device/runtime.hpp"

namespace floret::training {

/// Each of [count, rows, columns] with its singular vectors kept and its singular values moved to about 1 (0.65 to
/// 1.2), which is Muon's update (Jordan and others, 2024). The products are taken in `type`. Zero stays zero.
Tensor orthogonalised(const Tensor& matrices, at::ScalarType type);

/// Replaces each such stack of matrices by its update, scaled so that each row moves by about 1 whatever the shape.
void orthogonalise(const std::vector<Tensor>& stacks, at::ScalarType type);

}  // namespace floret::training
