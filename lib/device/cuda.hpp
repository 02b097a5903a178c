#pragma once

// All that floret asks of CUDA beyond LibTorch's operators. A build links one definition of it: cuda/driver.cpp, or
// cuda/absent.cpp where there is no CUDA. The tests link a simulated GPU in their place.

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace floret::device::cuda {

bool is_built();
int device_count();

// These two start no context on the device, which may admit only one process.

/// The card, its driver, and the versions of CUDA and cuDNN.
std::string describe(c10::Device device);
bool has_bf16(c10::Device device);

/// What LibTorch has cached counts as used.
std::int64_t free_bytes(c10::Device device);
/// The most that LibTorch has taken from the driver at once, which includes the graphs' working memory.
std::int64_t peak_bytes(c10::Device device);
/// Returns LibTorch's idle memory to the driver. No thread may be recording.
void empty_cache();

/// A stream that nothing else has, unlike those of LibTorch's pool. It is never destroyed.
c10::Stream new_stream(c10::Device device);

/// Memory that LibTorch gives to nothing else while the pool lives, so that a graph may keep its addresses.
class MemoryPool {
 public:
  virtual ~MemoryPool() = default;
  /// The tensors that `work` makes on this thread come from the pool.
  virtual void supply(const std::function<void()>& work) = 0;
};

std::unique_ptr<MemoryPool> make_pool(c10::Device device);

class Graph {
 public:
  virtual ~Graph() = default;
  virtual void replay(c10::Stream stream) = 0;
};

/// From now on, work for `stream`, and for the streams that wait for it, is recorded instead of run.
void begin_capture(c10::Stream stream);
/// Ends the capture even if it throws, which it does if something could not be recorded.
std::unique_ptr<Graph> end_capture(c10::Stream stream);

}  // namespace floret::device::cuda
