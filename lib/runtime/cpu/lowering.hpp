#pragma once

#include "runtime/cpu/box_branch.hpp"
#include "runtime/cpu/executor.hpp"

namespace floret::runtime::cpu {

struct LoweredModel {
  Program program;
  std::vector<MapView> outputs;  ///< In fp32
  /// By level, if the head has box maps. The steps from `first_branch_step` compute those, at the cells demanded here.
  std::vector<std::unique_ptr<BoxBranch>> branches;
  int first_branch_step = 0;
};

/// Chooses each value's type and place, and makes the layers. `source` is where the image will be when they run.
LoweredModel lower(const plan::Model& model, const ExecutorOptions& options, WeightCache& cache,
                   const FittedImage* source);

}  // namespace floret::runtime::cpu
