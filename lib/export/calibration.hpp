#pragma once

#include "dataset/dataset.hpp"
#include "eval/engine.hpp"

namespace floret::exporting {

/// The range of each value of the network's plan: the mean over the images of its least and of its greatest element.
/// Unlike the extremes, the means do not spend most of the 256 levels on one image's outlier.
nn::ActivationRanges measure_ranges(const nn::Weights& weights, const std::vector<fs::path>& images);

}  // namespace floret::exporting
