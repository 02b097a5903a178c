#pragma once

#include <map>

#include "ops/cuda.hpp"
#include "ops/runtime.hpp"

namespace floret {

/// Runs a function of tensors as one recorded graph for each set of input shapes. The function must not wait for the
/// device, and must leave its results in tensors that outlive it.
class Replayer {
 public:
  using Work = std::function<void(const std::vector<Tensor>&)>;

  Replayer(cuda::Recorder recorder, Work work) : recorder_(std::move(recorder)), work_(std::move(work)) {}

  /// Does the work exactly once. New shapes run directly, which lets the libraries plan and allocate; their second use
  /// is recorded.
  void operator()(const std::vector<Tensor>& inputs);

 private:
  struct Graph {
    std::vector<Tensor> inputs;
    std::function<void()> replay;
  };

  cuda::Recorder recorder_;
  Work work_;
  std::map<std::vector<std::vector<std::int64_t>>, Graph> graphs_;
};

}  // namespace floret
