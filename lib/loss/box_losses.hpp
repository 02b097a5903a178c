#pragma once

#include <floret/box_loss.hpp>

#include <map>

#include "device/runtime.hpp"
#include "kernels/box_loss.hpp"

namespace floret::loss {

/// The losses that `loss.box` can name.
std::map<std::string, BoxLoss>& box_losses();

/// WIoUv3 from WIoUv1, whose quality is the IoU.
BoxLossValues focused(const BoxLossValues& wiou1, const BoxLossContext& context);

/// The plain form of a loss that also has a kernel. WIoUv1 stands for WIoUv3, which is that loss `focused`.
struct ShippedBoxLoss {
  kernels::BoxLossKind kind;

  BoxLossValues operator()(const BoxPairs& pairs, const BoxLossContext& context) const;
};

/// Null if a program has registered a loss of its own under that name.
const ShippedBoxLoss* shipped_box_loss(const std::string& name);

}  // namespace floret::loss
