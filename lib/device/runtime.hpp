#pragma once

#include <floret/runtime.hpp>
#include <floret/tensor.hpp>

#include <string>

namespace floret::device {

/// Which form of an operation runs.
enum class Path {
  plain,  ///< ATen alone: the oracle for the other
  tuned   ///< floret's kernels
};

struct Runtime {
  at::Device device = at::kCPU;
  at::ScalarType type = at::kFloat;  ///< Of activations; weights, statistics and losses stay in fp32
  Path path = Path::tuned;
  bool graphs = false;    ///< Whether work that repeats is replayed as a CUDA graph
  bool on_trial = false;  ///< Whether "auto" chose this path for a GPU that has yet to show that it computes it rightly

  bool is_tuned_gpu() const { return device.is_cuda() && path == Path::tuned; }
  /// The same device and number format, with LibTorch alone and no graphs.
  Runtime eager() const { return {device, type, Path::plain}; }
  /// Such as "cpu, bf16, tuned path, 2 threads".
  std::string describe() const;
};

/// "fp32", "bf16" or "fp16".
std::string format_name(at::ScalarType type);

enum class Use { training, inference };

/// Resolves each "auto". Throws InputError for a device that is not there. Sets LibTorch's thread count if one is
/// given. A GPU's path is then on trial: an Engine tries it on its first image, and training asks with_proven_path.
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

}  // namespace floret::device
