#pragma once

#include <array>
#include <map>

#include "plan/head_layout.hpp"
#include "plan/plan.hpp"

namespace floret::plan {

/// The least and the greatest value to represent, by the name of a plan's value.
using ActivationRanges = std::map<std::string, std::array<float, 2>>;

/// A detector's network, as all that an executor needs to know of it.
struct Model {
  Plan plan;
  HeadLayout head;
  std::vector<std::array<float, 2>> anchor_sizes;  ///< In cells, by level and then anchor

  int levels() const { return static_cast<int>(plan.outputs.size()) / (head.has_box_maps() ? 2 : 1); }
  /// The value that holds a level's scores.
  int score_map(int level) const { return plan.outputs[plan.outputs.size() - levels() + level]; }
};

/// Gives every value its shape for an input of that size, whose sides are multiples of 32. Of the shapes that the
/// values have, only the slices' channels are read. Throws InputError unless every node and the head fit their inputs,
/// so an executor can trust a model that has passed. Its indices must be in order already, and it has no foreign block.
void infer_shapes(Model& model, int width, int height);

}  // namespace floret::plan
