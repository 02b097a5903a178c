#pragma once

#include "device/device_report.hpp"

namespace floret::device {

/// `options`, with a GPU's "auto" path replaced by the fastest that passed `floret check-device`, saying which and why.
/// Unless its verdict is in the user's cache, the check runs first, in a child process, so that a faulty kernel cannot
/// take this one down. Call it before this process uses the GPU, which may admit only one.
RuntimeOptions with_proven_path(RuntimeOptions options);

/// Puts a conclusive report of every check into the user's cache, or says why it cannot.
void remember_verdict(const DeviceReport& report);

}  // namespace floret::device
