#include <floret/train_options.hpp>

#include "loss/box_losses.hpp"

namespace floret {

void LossOptions::declare(SettingTable& table) {
  std::vector<std::string> names;
  for (const auto& entry : loss::box_losses()) names.push_back(entry.first);
  table.add("loss.box", box, names, "the box loss");
  table.add("loss.box_gain", box_gain, {}, "auto is 7.5 for v8, and 0.05 × 3/levels for v5");
  table.add("loss.class_gain", class_gain, {}, "auto is 0.5 for v8, and 0.5 × classes/80 × 3/levels for v5");
  table.add("loss.object_gain", object_gain, {}, "v5 only; auto is (long side/640)² × 3/levels");
  table.add("loss.dfl_gain", dfl_gain, {}, "v8 only; weight of the distribution focal loss");
  table.add("loss.widen_small", widen_small, "v8 only; a label thinner than a cell may claim the cells round it");
  table.add("loss.wiou_alpha", wiou_alpha, {1, 10}, "α of WIoUv3's focusing");
  table.add("loss.wiou_delta", wiou_delta, {0.1, 10}, "δ of WIoUv3's focusing");
  table.add("loss.wiou_momentum", wiou_momentum, {0, 1},
            "of WIoUv3's running mean; auto forgets 95% in 34 epochs, or in the run if that is shorter");
}

}  // namespace floret
