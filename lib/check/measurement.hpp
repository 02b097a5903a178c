#pragma once

#include <optional>

#include "eval/agreement.hpp"

namespace floret::check {

struct Measurement {
  eval::Agreement agreement;
  std::optional<double> ms, plain_ms;
};

/// Something to check, set up for one runtime. The first call's results are compared, and later calls are timed.
using Trial = std::function<std::vector<Tensor>()>;

/// The norm of the difference over the norm of `truth`. Infinite if it is not finite, or the shapes differ.
double relative_error(const Tensor& got, const Tensor& truth);

/// The least of a few timings of `work`, which has run before, until the device has finished it.
double milliseconds(at::Device device, const std::function<void()>& work);

/// Compares a runtime's results with the eager ones in fp32. Each may be off by a few times what the eager form is in
/// that number format, and by `least_limit` more. The worst of them is reported.
Measurement against_plain(const device::Runtime& runtime, double least_limit,
                          const std::function<Trial(const device::Runtime&)>& set_up);

}  // namespace floret::check
