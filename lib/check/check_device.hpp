#pragma once

#include <floret/train_options.hpp>

#include <functional>

#include "device/device_report.hpp"

namespace floret::check {

/// Two small models that between them have every shipped module, with the check's own batch and input size.
std::vector<TrainOptions> models_with_everything();

/// The check's own batch and input size, with the default model.
TrainOptions small_check_run();

/// Runs the kernels that these models use, a few of their training steps and a detection, each against its plain form,
/// on synthetic data. Of each run it takes the model, the loss, the batch and the input size. `on_progress` gets the
/// report before each check, as it should stand if that check ends the process.
device::DeviceReport check_device(const RuntimeOptions& runtime, const std::vector<TrainOptions>& runs,
                                  const std::function<void(const device::DeviceReport&)>& on_progress = {});

}  // namespace floret::check
