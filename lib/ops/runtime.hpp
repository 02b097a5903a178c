#pragma once

#include <ATen/ATen.h>

#include <string>

#include "ops/runtime_options.hpp"

namespace floret {

using at::Tensor;

/// Which form of an operation runs.
enum class Path {
  plain,           ///< ATen alone: the oracle for the others
  tuned,           ///< floret's kernels
  tuned_as_on_gpu  ///< Those kernels, split into the items of a GPU launch even on the CPU; for tests
};

struct Runtime {
  at::Device device = at::kCPU;
  at::ScalarType type = at::kFloat;  ///< Of activations; weights, statistics and losses stay in fp32
  Path path = Path::tuned;

  bool is_tuned_gpu() const { return device.is_cuda() && path != Path::plain; }
  /// Such as "cpu, bf16, tuned path, 2 threads".
  std::string describe() const;
};

enum class Use { training, inference };

/// Resolves each "auto". Throws InputError for a device that is not there. Sets LibTorch's thread count if one is
/// given.
Runtime choose_runtime(const RuntimeOptions& options, Use use);

/// Selects the path for this thread while it lives. Outside any scope, operations are plain.
class PathScope {
 public:
  explicit PathScope(Path path);
  PathScope(const PathScope&) = delete;
  PathScope& operator=(const PathScope&) = delete;
  ~PathScope();

  static Path current();

 private:
  Path outer_;
};

/// While it lives, backward passes on a GPU are deterministic and fp32 is not rounded to TF32. LibTorch keeps these
/// switches for the whole process, so they are put back afterwards.
class ExactGradientScope {
 public:
  ExactGradientScope();
  ExactGradientScope(const ExactGradientScope&) = delete;
  ExactGradientScope& operator=(const ExactGradientScope&) = delete;
  ~ExactGradientScope();

 private:
  bool deterministic_, benchmark_, tf32_;
};

}  // namespace floret
