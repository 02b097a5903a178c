#pragma once

// What a box loss takes and returns. This header exposes LibTorch.

#include <floret/tensor.hpp>
#include <floret/train_options.hpp>

#include <functional>

namespace floret::loss {

/// The geometry of predicted boxes against their targets. Each input is […, 4] in corner form, and they broadcast.
/// Members that end in 2 hold x and y, […, 2]; the rest are […].
struct BoxPairs {
  /// YOLOv8 adds 1e-7 to both heights; YOLOv5 adds nothing.
  BoxPairs(const Tensor& predicted, const Tensor& target, double added_height);

  Tensor size2;
  Tensor target_size2;
  Tensor enclosing2;  ///< The size of the smallest box round both
  Tensor offset2;     ///< From the predicted centre to the target's
  Tensor intersection;
  Tensor iou;
  Tensor distance_squared;  ///< Of the offset
  Tensor diagonal_squared;  ///< Of the enclosing box
  Tensor exact_union;       ///< Without the added height
};

struct BoxLossContext {
  const LossOptions& options;
  Tensor counted;       ///< 1 for each real pair and 0 for padding
  Tensor running_mean;  ///< A scalar that a loss may update in training; checkpoints keep it
  bool training = true;
};

struct BoxLossValues {
  Tensor loss;
  Tensor quality;  ///< What YOLOv5 trains its objectness towards
};

using BoxLoss = std::function<BoxLossValues(const BoxPairs&, const BoxLossContext&)>;

Tensor ciou_loss(const BoxPairs& pairs);
Tensor wiou1_loss(const BoxPairs& pairs);

}  // namespace floret::loss
