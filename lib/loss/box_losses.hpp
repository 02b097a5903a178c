#pragma once

#include <functional>
#include <map>

#include "loss/loss_options.hpp"
#include "ops/box_loss_kernel.hpp"
#include "ops/runtime.hpp"

namespace floret::loss {

/// The geometry of predicted boxes against their targets. Each input is […, 4] in corner form, and they broadcast.
/// Members that end in 2 hold x and y, […, 2]; the rest are […].
struct BoxPairs {
  /// YOLOv8 adds 1e-7 to both heights; YOLOv5 adds nothing.
  BoxPairs(const Tensor& predicted, const Tensor& target, double added_height);

  Tensor size2, target_size2, enclosing2, offset2;  ///< The offset runs from the predicted centre to the target's
  Tensor intersection, iou;
  Tensor distance_squared, diagonal_squared;  ///< Of the offset and of the enclosing box
  Tensor exact_union;                         ///< Without the added height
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

/// The losses that `loss.box` can name.
std::map<std::string, BoxLoss>& box_losses();

Tensor ciou_loss(const BoxPairs& pairs);
Tensor wiou1_loss(const BoxPairs& pairs);

/// WIoUv3 from WIoUv1, whose quality is the IoU.
BoxLossValues focused(const BoxLossValues& wiou1, const BoxLossContext& context);

/// The plain form of a loss that also has a kernel. WIoUv1 stands for WIoUv3, which is that loss `focused`.
struct ShippedBoxLoss {
  ops::BoxLossKind kind;

  BoxLossValues operator()(const BoxPairs& pairs, const BoxLossContext& context) const;
};

/// Null if a program has registered a loss of its own under that name.
const ShippedBoxLoss* shipped_box_loss(const std::string& name);

}  // namespace floret::loss
