#pragma once

// Each runs some kernels forward and backward on random data, at about the size that they have in `run`.

#include <floret/train_options.hpp>

#include "check/measurement.hpp"

namespace floret::check {

/// A convolution on the device against the CPU's. If that fails, the device is busy or broken for every program.
Measurement libtorch_alone(const device::Runtime& runtime);

Measurement augmentation(const TrainOptions& run, const device::Runtime& runtime);
Measurement batch_norm(const TrainOptions& run, const device::Runtime& runtime);
Measurement ema(const TrainOptions& run, const device::Runtime& runtime);
Measurement dysample(const TrainOptions& run, const device::Runtime& runtime);
Measurement cbam(const TrainOptions& run, const device::Runtime& runtime);
/// For YOLOv8, with its assigner.
Measurement detection_loss(const TrainOptions& run, const device::Runtime& runtime);

}  // namespace floret::check
