#pragma once

#include <optional>
#include <string>

#include "core/settings.hpp"

namespace floret {

/// `declare` describes each field.
struct LossOptions {
  std::string box = "ciou";
  std::optional<double> box_gain, class_gain, object_gain;
  double dfl_gain = 1.5;
  bool widen_small = true;
  double wiou_alpha = 1.9, wiou_delta = 3;
  std::optional<double> wiou_momentum;

  void declare(SettingTable& table);
};

}  // namespace floret
