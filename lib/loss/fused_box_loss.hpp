#pragma once

#include "loss/box_losses.hpp"

namespace floret::loss {

/// A shipped loss and its gradient in one kernel. The boxes are fp32 corners, [batch, pairs, 4]. Pairs for which the
/// boolean `counted` is false give zeros.
BoxLossValues fused_box_loss(kernels::BoxLossKind kind, const Tensor& predicted, const Tensor& target,
                             const Tensor& counted, double added_height);

}  // namespace floret::loss
