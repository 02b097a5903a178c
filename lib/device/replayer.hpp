#pragma once

#include <map>
#include <mutex>

#include "device/cuda.hpp"
#include "device/runtime.hpp"

namespace floret::device {

/// Keeps all other threads from recording. Hold it to free GPU memory to the driver, or for a thread's first use of
/// cuDNN or cuBLAS, since either can break another thread's capture.
[[nodiscard]] std::unique_lock<std::recursive_mutex> pause_recording();

/// That lock the first time that a thread asks for it for a GPU, and otherwise none.
[[nodiscard]] std::unique_lock<std::recursive_mutex> pause_recording_on_first_use(at::Device device);

/// Runs work on a GPU as recorded graphs, on the current stream, which must be leased. The work must not wait for the
/// device, nor depend on anything in the host that changes, and must leave its results in tensors made beforehand. If
/// it cannot be recorded, it is run directly from then on, with a warning.
class Replayer {
 public:
  using Key = std::vector<std::int64_t>;

  /// Unless the runtime has graphs, all work is run directly.
  explicit Replayer(const Runtime& runtime) : device_(runtime.device), records_(runtime.graphs) {}
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  ~Replayer();

  /// Does the work exactly once. Work with a new key is run, so that this thread's libraries plan and allocate, and is
  /// then recorded. Later calls with that key, from any thread, replay it.
  void run(const Key& key, const std::function<void()>& work);

  /// Likewise, with a graph for each set of input shapes.
  void run_on(const std::vector<Tensor>& inputs, const std::function<void(const std::vector<Tensor>&)>& work);

  bool records() const { return records_; }

 private:
  void record(const Key& key, const std::function<void()>& work);
  void drop_graphs();

  at::Device device_;
  bool records_;
  std::unique_ptr<cuda::MemoryPool> pool_;  ///< The graphs share their working memory, since they never run at once
  std::map<Key, std::unique_ptr<cuda::Graph>> graphs_;
  std::map<Key, std::vector<Tensor>> inputs_;
};

}  // namespace floret::device
