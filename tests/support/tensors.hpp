#pragma once

// LibTorch has a CHECK of its own, which aborts.
#include <c10/util/Logging.h>
#undef CHECK

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "device/streams.hpp"
#include "loss/detection_loss.hpp"
#include "nn/weights.hpp"
#include "support/files.hpp"

namespace floret::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

/// tests/golden/`name`.safetensors
nn::TensorMap golden(const std::string& name, at::Device device = at::kCPU);
Json golden_json(const std::string& name);

/// The entries that start with `prefix`, without it.
nn::TensorMap below(const nn::TensorMap& tensors, const std::string& prefix);

/// max|got − expected| / max|expected|. Infinite if the shapes differ or a value is NaN.
double error(const Tensor& got, const Tensor& expected);

/// In fp32: each path on the CPU and, if there is one, on the GPU.
std::vector<device::Runtime> runtimes();

/// The tuned path on the GPU. Skips the test if there is none; tag it [needs-gpu] as well as [gpu].
device::Runtime gpu_runtime(at::ScalarType type);

/// Runs the rest of a test case once for each of `runtimes`, as `runtime`. Tag the test [gpu], so that it also runs on
/// the simulated GPU.
#define FLORET_FOR_EACH_RUNTIME                                                     \
  const device::Runtime runtime = GENERATE(from_range(::floret::test::runtimes())); \
  const device::PathScope path_scope(runtime.path);                                 \
  const device::OwnStream own_stream(runtime.device);                               \
  const device::ExactGradientScope exact_gradients;                                 \
  INFO(runtime.describe())

/// The tiny golden networks: "v8", "v8p2", "wed", "v5" or "cyolo".
nn::Weights golden_weights(const std::string& name);

/// From rows of image, class, and centre and size in fractions.
loss::BatchLabels labels_from(const Tensor& rows, int images, cv::Size size);

std::vector<Tensor> moved(std::vector<Tensor> tensors, at::Device device);

}  // namespace floret::test
