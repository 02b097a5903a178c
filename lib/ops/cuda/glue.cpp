#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <memory>
#include <mutex>

#include "ops/cuda.hpp"

namespace floret::cuda {

bool has_bf16(c10::Device device) {
  int major = 0;
  C10_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.index()));
  return major >= 8;
}

std::int64_t free_bytes(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  std::size_t free = 0, total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return static_cast<std::int64_t>(free);
}

std::int64_t peak_bytes(c10::Device device) {
  constexpr auto all = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  return c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).allocated_bytes[all].peak;
}

void synchronise(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  c10::cuda::device_synchronize();
}

c10::Stream side_stream(c10::Device device) { return c10::cuda::getStreamFromPool(false, device.index()).unwrap(); }

void* current_stream(c10::Device device) { return c10::cuda::getCurrentCUDAStream(device.index()).stream(); }

Recorder make_recorder() {
  return [pool = at::cuda::graph_pool_handle()](const std::function<void()>& work) {
    static std::mutex recording;  // freeing memory in one thread would break a capture in another
    const std::lock_guard lock(recording);
    // The graph cannot reuse what earlier eager steps left in the cache.
    c10::cuda::getCurrentCUDAStream().synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    // Loader threads allocate pinned memory meanwhile, which the global mode forbids.
    graph->capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    work();
    graph->capture_end();
    return std::function<void()>([graph] { graph->replay(); });
  };
}

}  // namespace floret::cuda
