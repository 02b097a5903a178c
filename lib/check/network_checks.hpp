#pragma once

#include <floret/train_options.hpp>

#include "check/measurement.hpp"

namespace floret::check {

/// Fills in what training would take from a data set, and makes every batch a small step. Throws InputError for a model
/// that cannot be built.
void resolve_for_check(TrainOptions& run);

/// A few training steps of LibTorch alone, as graphs against the same steps run directly.
Measurement plain_graph(const TrainOptions& run, const device::Runtime& runtime);

/// A few training steps on the tuned path against eager ones: their losses, and how they moved the weights.
Measurement tuned_steps(const TrainOptions& run, const device::Runtime& runtime);

Measurement detection(const TrainOptions& run, const device::Runtime& runtime);

}  // namespace floret::check
