#pragma once

// What a box loss takes and returns. This header exposes LibTorch.

#include <floret/train_options.hpp>

#include <ATen/ATen.h>

#include <functional>

namespace floret::loss {

/// The geometry of predicted boxes against their targets. Each input is […, 4] in corner form, and they broadcast.
/// Members that end in 2 hold x and y, […, 2]; the rest are […].
struct BoxPairs {
  /// YOLOv8 adds 1e-7 to both heights; YOLOv5 adds nothing.
  BoxPairs(const at::Tensor& predicted, const at::Tensor& target, double added_height);

  at::Tensor size2;
  at::Tensor target_size2;
  at::Tensor enclosing2;  ///< The size of the smallest box round both
  at::Tensor offset2;     ///< From the predicted centre to the target's
  at::Tensor intersection;
  at::Tensor iou;
  at::Tensor distance_squared;  ///< Of the offset
  at::Tensor diagonal_squared;  ///< Of the enclosing box
  at::Tensor exact_union;       ///< Without the added height
};

struct BoxLossContext {
  const LossOptions& options;
  at::Tensor counted;       ///< 1 for each real pair and 0 for padding
  at::Tensor running_mean;  ///< A scalar that a loss may update in training; checkpoints keep it
  bool training = true;
};

struct BoxLossValues {
  at::Tensor loss;
  at::Tensor quality;  ///< What YOLOv5 trains its objectness towards
};

using BoxLoss = std::function<BoxLossValues(const BoxPairs&, const BoxLossContext&)>;

at::Tensor ciou_loss(const BoxPairs& pairs);
at::Tensor wiou1_loss(const BoxPairs& pairs);

}  // namespace floret::loss
